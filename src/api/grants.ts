/**
 * Who may see and do what. This file is the only way from a resolver or a route to the data, and
 * what it hands out is already narrowed to the caller.
 */

import { quote, ServiceError } from "../base/errors.js";
import { ChannelReader } from "../channels/channel-reader.js";
import { type Caller, requireRole } from "../domain/caller.js";
import type { FeedItem } from "../domain/change.js";
import type { Channel } from "../domain/channel/channel.js";
import type { ChangeFilter, Filter } from "../domain/filter.js";
import type { Scope } from "../domain/key.js";
import type { Moment, Timestamp } from "../domain/timestamp.js";
import type { ParentLinks } from "../domain/variants.js";
import type { RawEvent } from "../events/raw-event.js";
import type { PaceRead, PushStream } from "../feed/push-stream.js";
import type { Start } from "../feed/subscriber.js";
import type { Delivery, Locate } from "../ingest/ingestor.js";
import { replayDeadLetters } from "../ingest/replay.js";
import type { Report } from "../ingest/report.js";
import { type RetireRequest, type RetireStep, retireStep } from "../ingest/retire.js";
import { CONFIG } from "../ingest/source-activity.js";
import { COST } from "../overload/cost.js";
import { Meter } from "../overload/meter.js";
import { MAX_LOOKUPS_IN_FLIGHT } from "../overload/resources.js";
import {
  type ChangePage,
  type ChangeQuery,
  isLogScan,
  readChanges,
} from "../store/log/read-changes.js";
import { findTurnover, type TurnoverQuery } from "../store/records/find-turnover.js";
import {
  type IdQuery,
  listDeliveryMethods,
  listLocations,
} from "../store/records/list-locations.js";
import { isProductScan, listProducts, type ProductQuery } from "../store/records/list-products.js";
import type { RecordRow } from "../store/records/record-format.js";
import { searchProducts } from "../store/records/search-products.js";
import { isScan, type RecordQuery } from "../store/records/select-records.js";
import { type NodeSum, sumNodes } from "../store/records/sum-nodes.js";
import {
  type CauseCount,
  countCauses,
  countDeadLetters,
  type DeadLetter,
  type DeadLetterQuery,
  discardDeadLetters,
  listDeadLetters,
} from "../store/source-state/dead-letters.js";
import type { SourceStatus } from "../store/source-state/source-times.js";
import { setVariants } from "../store/variants.js";
import type { WebhookProgress } from "../store/webhook-state/read-status.js";
import { ChannelInspector } from "./channel-inspector.js";
import type { Services } from "./services.js";

/** Each of these throws for a caller that lacks its role. */
export class Grants {
  readonly #services: Services;
  readonly #caller: Caller;
  readonly #meter: Meter;

  constructor(services: Services, caller: Caller, meter = new Meter()) {
    this.#services = services;
    this.#caller = caller;
    this.#meter = meter;
  }

  get reader(): Reader {
    requireRole(this.#caller, "read");
    return new Reader(this.#services, this.#caller.tenantId, this.#meter);
  }

  get writer(): Writer {
    requireRole(this.#caller, "ingest");
    return new Writer(this.#services, this.#caller.tenantId);
  }

  get admin(): Admin {
    requireRole(this.#caller, "admin");
    return new Admin(this.#services);
  }

  /** A public channel is for anyone. Any other is for the readers of its tenant. */
  channel(channel: Channel): ChannelReader {
    if (!channel.isPublic) {
      requireRole(this.#caller, "read");
      requireOwn(channel, this.#caller.tenantId);
    }
    return new ChannelReader(this.#services.storefront, channel, this.#meter);
  }
}

/** Reads one tenant's data or, with no tenant, everyone's. */
export class Reader {
  readonly #services: Services;
  readonly #tenantId: string | undefined;
  readonly #meter: Meter;

  constructor(services: Services, tenantId: string | undefined, meter: Meter) {
    this.#services = services;
    this.#tenantId = tenantId;
    this.#meter = meter;
  }

  records(query: RecordQuery): Promise<RecordRow[]> {
    const filter = this.#narrow(query.filter);
    const cost = isScan(query.scope, filter)
      ? COST.scan
      : Math.max(query.limit, costOfSums(filter));
    return this.#meter.run(cost, () => this.#services.records.find({ ...query, filter }));
  }

  nodeTotals(filter: Filter, at: Moment): Promise<NodeSum[]> {
    const read = (): Promise<NodeSum[]> =>
      sumNodes(this.#services.lanes.pages, this.#narrow(filter), at);
    return this.#meter.run(costOfSums(filter), read);
  }

  turnover(query: TurnoverQuery): Promise<Timestamp | null> {
    const narrowed = { ...query, filter: this.#narrow(query.filter) };
    return this.#meter.run(COST.scan, () => findTurnover(this.#services.lanes.scans, narrowed));
  }

  productIds(query: ProductQuery, words: string[]): Promise<string[]> {
    const { lanes } = this.#services;
    const narrowed = { ...query, filter: this.#narrow(query.filter) };
    if (words.length > 0) {
      return this.#meter.run(COST.scan, () => searchProducts(lanes, narrowed, words));
    }
    // Each location gives a page of its own, and those are merged.
    const { NODE, NETWORK } = query.filter.locations;
    const merged = query.limit * Math.max(1, (NODE?.size ?? 0) + (NETWORK?.size ?? 0));
    const cost = isProductScan(narrowed) ? COST.scan : merged;
    return this.#meter.run(cost, () => listProducts(lanes, narrowed));
  }

  locations(scope: Scope, query: IdQuery): Promise<string[]> {
    const narrowed = { ...query, tenantId: this.#tenantId };
    return this.#meter.run(COST.scan, () => listLocations(this.#services.lanes, scope, narrowed));
  }

  deliveryMethods(query: IdQuery): Promise<string[]> {
    const narrowed = { ...query, tenantId: this.#tenantId };
    return this.#meter.run(COST.scan, () => listDeliveryMethods(this.#services.lanes, narrowed));
  }

  changes(query: ChangeQuery): Promise<ChangePage> {
    const { scans, pages } = this.#services.lanes;
    const filter = this.#narrow(query.filter);
    const [lane, cost] = isLogScan(filter) ? [scans, COST.scan] : [pages, query.first];
    return this.#meter.run(cost, () => readChanges(lane, { ...query, filter }));
  }

  subscribe(filter: ChangeFilter, start: Start, paceRead: PaceRead): PushStream<FeedItem> {
    // Missed changes are free, so that a subscriber can always catch up. They still take turns.
    let cost = start !== "snapshot" ? 0 : filter.productIds ? costOfSums(filter) : COST.scan;
    const metered: PaceRead = async (read) => {
      await this.#meter.charge(cost);
      cost = 0;
      return paceRead(() => this.#meter.inTurn(MAX_LOOKUPS_IN_FLIGHT, read));
    };
    return this.#services.feed.subscribe(this.#narrow(filter), start, metered);
  }

  channels(): ChannelInspector[] {
    return this.#ownChannels().map((channel) => this.#inspect(channel));
  }

  /** Even a public channel's list of products is only for the readers of its tenant. */
  channel(name: string): ChannelInspector {
    const channel = this.#services.storefront.find(name);
    if (!channel) {
      const names = this.#ownChannels().map((own) => own.name);
      const message = `There is no channel ${quote(name)}. Those that you may read: ${names.join(", ") || "none"}.`;
      throw new ServiceError("BAD_USER_INPUT", message);
    }
    requireOwn(channel, this.#tenantId);
    return this.#inspect(channel);
  }

  #ownChannels(): Channel[] {
    return this.#services.storefront.channels.filter((channel) => isOwn(channel, this.#tenantId));
  }

  #inspect(channel: Channel): ChannelInspector {
    return new ChannelInspector(channel, this.#services, this.#tenantId, this.#meter);
  }

  #narrow<F extends Filter>(filter: F): F {
    const tenantId = this.#tenantId;
    if (tenantId === undefined) return filter;
    if ((filter.tenantId ?? tenantId) === tenantId) return { ...filter, tenantId };
    throw onlyFor(tenantId);
  }
}

/** Writes one tenant's records or, with no tenant, anyone's. */
export class Writer {
  readonly #services: Services;
  readonly #tenantId: string | undefined;

  constructor(services: Services, tenantId: string | undefined) {
    this.#services = services;
    this.#tenantId = tenantId;
  }

  ingest(delivery: Delivery<RawEvent> & { locate?: Locate<RawEvent> }): Promise<Report> {
    const tenantId = this.#tenantId;
    const events = delivery.events.map((event) =>
      tenantId === undefined ? event : { ...event, tenantId },
    );
    return this.#services.ingestor.ingest({ ...delivery, events });
  }

  setVariants(
    parents: ParentLinks[],
    tenantId: string | undefined,
    dryRun: boolean,
  ): Promise<void> {
    const own = this.#tenantId;
    if (own !== undefined && (tenantId ?? own) !== own) throw onlyFor(own);
    const { channels } = this.#services.storefront;
    if ((own ?? tenantId) === undefined && channels.every((channel) => channel.tenantId)) {
      const message =
        "Every channel has a tenantId, so none would use variants with no tenant. Name one.";
      throw new ServiceError("BAD_USER_INPUT", message);
    }
    return setVariants(this.#services.database, own ?? tenantId ?? "", parents, dryRun);
  }
}

/** An admin is never bound to a tenant. */
export class Admin {
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  sources(): Promise<SourceStatus[]> {
    return this.#services.activity.list();
  }

  webhooks(): Promise<WebhookProgress[]> {
    return this.#services.webhooks.progress();
  }

  configError(): Promise<string | null> {
    return this.#services.activity.errorOf(CONFIG);
  }

  retire(request: RetireRequest): Promise<RetireStep> {
    return retireStep(this.#services, request);
  }

  countDeadLetters(): Promise<number> {
    return countDeadLetters(this.#services.database);
  }

  countCauses(): Promise<CauseCount[]> {
    return countCauses(this.#services.database);
  }

  listDeadLetters(query: DeadLetterQuery): Promise<DeadLetter[]> {
    const { database, lanes } = this.#services;
    const isSearch = (query.eventId ?? query.productId) !== undefined;
    return listDeadLetters(isSearch ? lanes.scans : database, query);
  }

  replayDeadLetters(ids: bigint[]): Promise<Report> {
    return replayDeadLetters(this.#services.database, this.#services.ingestor, ids);
  }

  discardDeadLetters(ids: bigint[]): Promise<number> {
    return discardDeadLetters(this.#services.database, ids);
  }
}

/** A read of some products may pass over all their nodes' records, unless it names the nodes. */
function costOfSums({ productIds, locations }: Filter): number {
  return (productIds?.size ?? 0) * Math.min(locations.NODE?.size ?? COST.sum, COST.sum);
}

/** A caller that is bound to a tenant has that tenant's channels, and any other has them all. */
function isOwn(channel: Channel, tenantId: string | undefined): boolean {
  return tenantId === undefined || tenantId === channel.tenantId;
}

function requireOwn(channel: Channel, tenantId: string | undefined): void {
  if (!isOwn(channel, tenantId)) throw onlyFor(tenantId as string);
}

function onlyFor(tenantId: string): ServiceError {
  return new ServiceError(
    "FORBIDDEN",
    `Your credential is for the tenant ${quote(tenantId)} alone.`,
  );
}
