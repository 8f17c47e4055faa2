import { inBatches } from "../../base/batches.js";
import type { Channel } from "../../domain/channel/channel.js";
import { type Subject, subjectKey } from "../../domain/channel/subject.js";
import type { Cursor } from "../../domain/cursor.js";
import { normaliseId } from "../../domain/key.js";
import type { Moment } from "../../domain/timestamp.js";
import { linksTenant } from "../../store/answers/channel-sql.js";
import {
  type ChangedSubject,
  type Marks,
  type Product,
  type WeighedSubject,
  WorkFinder,
} from "../../store/answers/find-work.js";
import type { ChannelLease, Progress } from "../../store/answers/lease.js";
import type { Queryable } from "../../store/connection/lanes.js";
import { readChangedParents } from "../../store/variants.js";
import { costOf, filterOf } from "../selection.js";
import { keyOf } from "./channel-key.js";

/** Answers to work out again, and how far that brings the channel. */
export interface Batch {
  subjects: Subject[];
  progress: Partial<Progress>;
  /** As it was when the batch was planned. */
  logHead: Cursor;
  /** Whether its kind of work is known to go on after it. */
  hasMore: boolean;
}

/** About a fifth of a second of work. */
export const LOOKUPS_IN_A_BATCH = 2_000;
const PRODUCTS_IN_A_PLAN = 1_000;
/** A plan is kept in memory. */
const SUBJECTS_IN_A_PLAN = 50_000;
const CHANGES_IN_A_READ = 50_000;
/** A product that changed many times within these is worked out once. */
const CHANGES_IN_A_PLAN = 1_000_000;

/** Finds the answers that may be out of date: by the log, the variants, the clock, or a rework. */
export class Planner {
  readonly finder: WorkFinder;

  constructor(
    private readonly database: Queryable,
    private readonly channel: Channel,
    private readonly lease: ChannelLease,
  ) {
    this.finder = new WorkFinder(database, keyOf(channel), lease, {
      shipping: filterOf(channel, "shipping"),
      pickup: channel.pickup.stores && filterOf(channel, "pickup"),
    });
  }

  /** Whether the channel keeps an answer about it. */
  covers({ productId, storeId }: Subject): boolean {
    // Records under an id that is not composed are about to be moved to the one that is.
    if (productId !== normaliseId(productId)) return false;
    return storeId === null || Boolean(this.channel.pickup.stores?.has(storeId));
  }

  /** Subjects come in the order of their first changes, so each batch moves the log's position on. */
  async changes({ logHead }: Marks): Promise<Batch[]> {
    const start = this.lease.progress.logPosition;
    const last = Math.min(logHead.position, start + CHANGES_IN_A_PLAN);
    const subjects = new Map<string, ChangedSubject>();
    let reached = start;
    while (reached < last && subjects.size < SUBJECTS_IN_A_PLAN) {
      const until = Math.min(last, reached + CHANGES_IN_A_READ);
      const changed = await this.finder.changed(reached, until);
      // It was pruned, which the next round finds.
      if (!changed) return [];
      for (const subject of changed) {
        const key = subjectKey(subject);
        if (!subjects.has(key) && this.covers(subject)) subjects.set(key, subject);
      }
      reached = until;
    }
    if (reached === start) return [];
    return this.toBatches(subjects.values(), logHead, reached < logHead.position, (next) => ({
      logPosition: next ? next.position - 1 : reached,
    }));
  }

  async variants({ logHead, variantsHead }: Marks): Promise<Batch[]> {
    const after = this.lease.progress.variantsPosition;
    if (after >= variantsHead) return [];
    const tenantId = linksTenant(keyOf(this.channel));
    const { products: parents, subjects } = await this.firstFew(
      await readChangedParents(this.database, tenantId, after, PRODUCTS_IN_A_PLAN),
    );
    const reached = parents.at(-1)?.position ?? variantsHead;
    return this.toBatches(subjects, logHead, reached < variantsHead, (next) =>
      next ? {} : { variantsPosition: reached },
    );
  }

  /** These need no records, since a stored timeline has its own next steps. */
  async clock({ logHead, isAnyDue }: Marks, now: Moment): Promise<Batch[]> {
    if (!isAnyDue) return [];
    const subjects = await this.finder.due(now, LOOKUPS_IN_A_BATCH);
    return [{ subjects, progress: {}, logHead, hasMore: subjects.length === LOOKUPS_IN_A_BATCH }];
  }

  async rework({ logHead }: Marks): Promise<Batch[]> {
    const { reworkAfter } = this.lease.progress;
    if (reworkAfter === null) return [];
    const found = await this.finder.products(reworkAfter, PRODUCTS_IN_A_PLAN);
    const { products, subjects } = await this.firstFew(found);
    const hasMore = products.length < found.length || found.length === PRODUCTS_IN_A_PLAN;
    const reached = hasMore ? (products.at(-1) as Product).id : null;
    return this.toBatches(subjects, logHead, hasMore, (next) =>
      next ? {} : { reworkAfter: reached },
    );
  }

  /**
   * As many products as a plan can hold, with all their subjects. A store that has left the channel
   * is among those, so that its answers become UNKNOWN.
   */
  private async firstFew<P extends Product>(
    found: P[],
  ): Promise<{ products: P[]; subjects: WeighedSubject[] }> {
    const [few = []] = inBatches(found, ({ variantCount }) => 1 + variantCount, PRODUCTS_IN_A_PLAN);
    const variantCounts = new Map(few.map(({ id, variantCount }) => [id, variantCount]));
    const atStores = await this.finder.atStores([...variantCounts.keys()], SUBJECTS_IN_A_PLAN);
    const products = few.slice(0, atStores.count);
    const subjects = [
      ...products
        .map(({ id }) => ({ productId: id, storeId: null }))
        .filter((one) => this.covers(one)),
      ...atStores.found.filter((one) => one.isStored || this.covers(one)),
    ].map(({ productId, storeId }) => ({
      productId,
      storeId,
      variantCount: variantCounts.get(productId) ?? 0,
    }));
    return { products, subjects };
  }

  /** `progressBefore` is given the first subject of the next batch, or nothing for the last batch. */
  private toBatches<S extends WeighedSubject>(
    subjects: Iterable<S>,
    logHead: Cursor,
    hasMore: boolean,
    progressBefore: (next: S | undefined) => Partial<Progress>,
  ): Batch[] {
    const weigh = ({ storeId, variantCount }: S): number =>
      costOf(this.channel, storeId) + variantCount;
    const batches = inBatches(subjects, weigh, LOOKUPS_IN_A_BATCH);
    return (batches.length > 0 ? batches : [[]]).map((some, index) => {
      const next = batches[index + 1]?.[0];
      return {
        subjects: some,
        progress: progressBefore(next),
        logHead,
        hasMore: hasMore || !!next,
      };
    });
  }
}
