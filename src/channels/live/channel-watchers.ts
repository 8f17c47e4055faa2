import type { Channel } from "../../domain/channel/channel.js";
import type { Subject } from "../../domain/channel/subject.js";
import type { Timeline } from "../../domain/channel/timeline.js";
import { matchesKey } from "../../domain/filter.js";
import type { AvailabilityRecord } from "../../domain/record.js";
import type { Budget } from "../../overload/budget.js";
import { BYTES } from "../../overload/cost.js";
import { hasTime, turn } from "../../overload/scheduler.js";
import { linksTenant } from "../../store/answers/channel-sql.js";
import type { Queryable } from "../../store/connection/lanes.js";
import { readChangedParents, readVariantsHead } from "../../store/variants.js";
import type { Staleness } from "../staleness.js";
import { keyOf } from "../stored/channel-key.js";
import type { TimelineReader } from "../timeline-reader.js";
import { ParentIndex } from "./parent-index.js";
import { type RefreshContext, RefreshQueue } from "./refresh-queue.js";
import { type Listener, Watcher } from "./watcher.js";

export interface WatchersContext extends RefreshContext {
  budget: Budget;
  staleness: Staleness;
  /** For how long this replica may have missed what the database holds. */
  silentMs(): number;
}

/** Where more lists of variants than this have changed, every watcher reads again. */
const MAX_CHANGED_PARENTS = 1_000;
/** Answers are stale once the database has not been heard from for this long. */
const MAX_SILENCE_MS = 10_000;

/**
 * One channel's watchers. A change only marks a watcher as out of date, and the answer comes from
 * reading its records again. So no records are held, and many changes to one product cost one read.
 */
export class ChannelWatchers {
  /** By product, and then by store. */
  private readonly byProduct = new Map<string, Map<string | null, Watcher>>();
  /** Those whose answer the clock will change. */
  private readonly timed = new Set<Watcher>();
  private readonly parents = new ParentIndex();
  /** The watchers allow for the lists of variants up to here. */
  private variantsPosition = 0;
  private readonly shipping: RefreshQueue;
  private readonly pickup: RefreshQueue;
  /** The values of `stale` that watchers may hold. */
  private readonly published = new Set<boolean>();
  /** Whether the next read is not to rely on an earlier finding that the channel is stale. */
  private mayHaveRecovered = false;
  private recovery: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly channel: Channel,
    private readonly reader: TimelineReader,
    private readonly context: WatchersContext,
  ) {
    const read = (batch: Watcher[]): Promise<void> => this.read(batch);
    this.shipping = new RefreshQueue(channel, "shipping", read, context);
    this.pickup = new RefreshQueue(channel, "pickup", read, context);
  }

  get productCount(): number {
    return this.byProduct.size;
  }

  /** Throws UNAVAILABLE where another watcher does not fit in the budget. */
  join(subject: Subject, variants: number, listener: Listener, client: string | null): Watcher {
    const stores = this.byProduct.get(subject.productId) ?? new Map<string | null, Watcher>();
    const watcher = stores.get(subject.storeId) ?? this.create(subject, variants, client);
    this.byProduct.set(subject.productId, stores.set(subject.storeId, watcher));
    watcher.join(listener, client);
    this.mayHaveRecovered = true;
    this.refresh(watcher, client);
    return watcher;
  }

  leave(watcher: Watcher, listener: Listener): void {
    watcher.leave(listener);
    if (!watcher.isIdle) return;
    const { productId, storeId } = watcher.subject;
    const stores = this.byProduct.get(productId);
    if (stores?.delete(storeId) && stores.size === 0) this.byProduct.delete(productId);
    this.timed.delete(watcher);
    this.parents.set(watcher, []);
    this.queueOf(watcher).delete(watcher);
    watcher.reservation.release();
  }

  onChange({ key, computeTs }: AvailabilityRecord): void {
    const stores = this.byProduct.get(key.productId);
    const parents = this.parents.watchersOf(key.productId);
    for (const watcher of [stores?.get(null), stores?.get(key.location), ...parents]) {
      if (!watcher || (watcher.subject.storeId ?? key.location) !== key.location) continue;
      this.mayHaveRecovered ||=
        this.context.now() - Date.parse(computeTs) <= this.channel.staleAfterMs;
      if (matchesKey(this.queueOf(watcher).filter, key)) this.refresh(watcher);
    }
  }

  /** A change to a list of variants is not in the log. */
  async followVariants(database: Queryable): Promise<void> {
    const [tenantId, after] = [linksTenant(keyOf(this.channel)), this.variantsPosition];
    const head = await readVariantsHead(database, tenantId);
    if (head < after || head - after > MAX_CHANGED_PARENTS) this.refreshAll();
    else if (head > after) {
      const changed = await readChangedParents(database, tenantId, after, MAX_CHANGED_PARENTS);
      for (const { id } of changed) {
        for (const watcher of this.byProduct.get(id)?.values() ?? []) this.refresh(watcher);
      }
    }
    this.variantsPosition = head;
  }

  refresh(watcher: Watcher, client?: string | null): void {
    this.queueOf(watcher).add(watcher, client);
  }

  refreshAll(): void {
    for (const watcher of this.all()) this.refresh(watcher);
  }

  async followStaleness(): Promise<void> {
    const stale = this.isStale();
    if (!this.published.delete(!stale)) return;
    if (!stale) return this.refreshAll();
    this.published.add(true);
    for (const watcher of this.all()) {
      watcher.markStale();
      if (!hasTime("bulk")) await turn("bulk");
    }
  }

  async followClock(): Promise<void> {
    let nowMs = this.context.now();
    for (const watcher of this.timed) {
      if (nowMs < watcher.dueAt) continue;
      if (watcher.needsRead(nowMs)) this.refresh(watcher);
      else watcher.follow(nowMs);
      if (hasTime("bulk")) continue;
      await turn("bulk");
      nowMs = this.context.now();
    }
  }

  /** Resolves once no read is in flight. */
  async settled(): Promise<void> {
    await Promise.all([this.shipping.running, this.pickup.running]);
  }

  private create(subject: Subject, variants: number, client: string | null): Watcher {
    return new Watcher(
      this.channel,
      subject,
      variants,
      this.context.budget.reserve(client, bytesOf(variants)),
    );
  }

  private queueOf({ subject }: Watcher): RefreshQueue {
    return subject.storeId === null ? this.shipping : this.pickup;
  }

  private *all(): Iterable<Watcher> {
    for (const stores of this.byProduct.values()) yield* stores.values();
  }

  private isStale(): boolean {
    const { staleness, silentMs } = this.context;
    const silence = Math.max(silentMs(), this.shipping.waitedMs, this.pickup.waitedMs);
    return silence >= MAX_SILENCE_MS || staleness.wasStale(this.channel);
  }

  private async read(batch: Watcher[]): Promise<void> {
    for (const watcher of batch) watcher.beginRead();
    const [timelines] = await Promise.all([
      this.reader.read(
        batch.map(({ subject }) => subject),
        { need: "outlook", parents: "with variants" },
      ),
      this.checkRecovery(),
    ]);
    const [stale, nowMs] = [this.isStale(), this.context.now()];
    this.published.add(stale);
    batch.forEach((watcher, index) => {
      watcher.finishRead(timelines[index] as Timeline, stale, nowMs);
      if (watcher.isIdle || watcher.dueAt === Number.POSITIVE_INFINITY) this.timed.delete(watcher);
      else this.timed.add(watcher);
      if (watcher.isIdle) return;
      const { variantIds } = watcher;
      watcher.reservation.resize(bytesOf(variantIds.length));
      if (this.parents.set(watcher, variantIds)) this.refresh(watcher);
    });
  }

  /** So that neither a first answer nor a fresh event's is called stale until the next poll. */
  private checkRecovery(): Promise<unknown> {
    if (this.mayHaveRecovered) {
      this.mayHaveRecovered = false;
      // Where this fails, the last finding stands.
      this.recovery = Promise.resolve(this.context.staleness.isStale(this.channel)).catch(() => {});
    }
    return this.recovery;
  }
}

function bytesOf(variants: number): number {
  return BYTES.watcher + variants * BYTES.variant;
}
