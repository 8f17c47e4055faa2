import { quote, ServiceError } from "../base/errors.js";
import {
  type Explanation,
  explainParent,
  explainProduct,
  type Question,
} from "../channels/explain.js";
import { checkStore } from "../channels/selection.js";
import type { ChannelAge } from "../channels/staleness.js";
import type { Channel } from "../domain/channel/channel.js";
import { type AnswerFilter, FEED_START, type FeedAnswer } from "../domain/channel/feed.js";
import { type Cursor, sameCursor } from "../domain/cursor.js";
import type { PaceRead, PushStream } from "../feed/push-stream.js";
import { COST } from "../overload/cost.js";
import type { Meter } from "../overload/meter.js";
import { MAX_LOOKUPS_IN_FLIGHT } from "../overload/resources.js";
import { isListScan, type ListPage, type ListQuery } from "../store/answers/list-answers.js";
import { type FeedPage, type FeedQuery, isFeedScan } from "../store/answers/read-feed.js";
import type { FeedStatus } from "../store/answers/read-status.js";
import type { Services } from "./services.js";

/** What the read role may know of one channel. Only `Grants` makes one, for a caller that may have it. */
export class ChannelInspector {
  readonly #services: Services;
  readonly #tenantId: string | undefined;
  readonly #meter: Meter;

  constructor(
    readonly channel: Channel,
    services: Services,
    tenantId: string | undefined,
    meter: Meter,
  ) {
    this.#services = services;
    this.#tenantId = tenantId;
    this.#meter = meter;
  }

  status(): Promise<FeedStatus & ChannelAge> {
    const { stored, staleness } = this.#services.storefront;
    return this.#meter.run(COST.sum, async () => ({
      ...(await stored.status(this.channel)),
      ...(await staleness.of(this.channel)),
    }));
  }

  /** As the storefront marks its answers now. */
  async isStale(): Promise<boolean> {
    return this.#services.storefront.staleness.isStale(this.channel);
  }

  /** Null while they are still being looked for. */
  async problems(): Promise<string[] | null> {
    const { storefront } = this.#services;
    const problems = await this.#meter.run(COST.request, () =>
      storefront.problems.of(this.channel),
    );
    if (!problems) return null;
    return problems.map(({ message, hint, isAboutTenant }) =>
      isAboutTenant && this.#tenantId !== undefined ? message : `${message} ${hint}`.trim(),
    );
  }

  page(query: FeedQuery): Promise<FeedPage> {
    this.#checkStores(query.filter, query.after);
    const cost = isFeedScan(query.filter) ? COST.scan : query.first;
    return this.#meter.run(cost, () => this.#services.storefront.stored.page(this.channel, query));
  }

  list(query: ListQuery): Promise<ListPage> {
    const { stores, storeId, limit, variants } = query;
    this.#checkStores(
      { stores, storeIds: storeId === undefined ? undefined : [storeId] },
      FEED_START,
    );
    const cost = (isListScan(query) ? COST.scan : limit) + limit * variants;
    const { stored } = this.#services.storefront;
    return this.#meter.run(cost, () => stored.list(this.channel, query));
  }

  /** Its reads are free, so that a follower can always catch up. They still take turns. */
  subscribe(filter: AnswerFilter, after: Cursor, paceRead: PaceRead): PushStream<FeedAnswer> {
    this.#checkStores(filter, after);
    const metered: PaceRead = (read) =>
      paceRead(() => this.#meter.inTurn(MAX_LOOKUPS_IN_FLIGHT, read));
    return this.#services.storefront.stored.subscribe(this.channel, filter, after, metered);
  }

  async explain(asked: Omit<Question, "channel" | "tenantId">): Promise<Explanation> {
    const { channel } = this;
    const { lanes, storefront } = this.#services;
    const { subject, maxRows } = asked;
    if (subject.storeId !== null) checkStore(channel, subject.storeId);
    const question = { ...asked, channel, tenantId: this.#tenantId };
    const reader = storefront.readerOf(channel);
    const [variants] = await this.#meter.run(1, () => reader.countVariants([subject]));
    return this.#meter.run(variants ? COST.scan : COST.request + maxRows, async () => {
      const options = { need: "steps", parents: "with variants" } as const;
      const [timeline] = variants ? await reader.read([subject], options) : [];
      return timeline?.variants?.length
        ? explainParent(lanes.pages, question, timeline)
        : explainProduct(lanes.pages, question);
    });
  }

  /** Only at the start: one who goes on from a cursor is to hear that a store has gone. */
  #checkStores({ stores, storeIds }: AnswerFilter, after: Cursor): void {
    if (!sameCursor(after, FEED_START)) return;
    const { name, pickup } = this.channel;
    if ((stores || storeIds) && !pickup.stores) {
      const message = `The channel ${quote(name)} keeps no answers for stores, since it has no pickup.storesFile.`;
      throw new ServiceError("BAD_USER_INPUT", message);
    }
    for (const storeId of storeIds ?? []) checkStore(this.channel, storeId);
  }
}
