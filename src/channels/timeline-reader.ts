import { inBatches } from "../base/batches.js";
import { bestOfVariants } from "../domain/channel/best-variant.js";
import type { Channel } from "../domain/channel/channel.js";
import { normaliseSubject, type Subject } from "../domain/channel/subject.js";
import { NO_RECORDS, type Timeline } from "../domain/channel/timeline.js";
import { decodeTimeline, type Need } from "../domain/channel/timeline-format.js";
import { momentAt } from "../domain/timestamp.js";
import type { Meter } from "../overload/meter.js";
import { linksTenant } from "../store/answers/channel-sql.js";
import { readTimelines, type StoredTimeline } from "../store/answers/read-timelines.js";
import { readVariantIds } from "../store/variants.js";
import { type ReaderContext, RecordTimelines } from "./record-timelines.js";
import { costOf } from "./selection.js";
import { type ReadSubjects, shareReads } from "./shared-reads.js";
import { keyOf } from "./stored/channel-key.js";

export interface ReadOptions {
  need: Need;
  /** What is wanted of a parent. By default its own timeline, without its variants'. */
  parents?: "with variants" | "nothing";
  /** It is told how many variants are about to be read for their own sake, and may refuse. */
  chargeVariants?(count: number): Promise<void>;
  /** Runs each read, which it may split, delay or refuse. */
  pace?: Meter["inTurns"];
}

/** One subject on its way through a read. */
interface Reading {
  subject: Subject;
  variantCount: number;
  timeline: Timeline | null;
}

const SUBJECTS_IN_A_BATCH = 400;
const VARIANTS_IN_A_BATCH = 1_000;

const atOnce: Meter["inTurns"] = (items, _lookupsEach, read) => read(items);

/**
 * The one way to a channel's timelines. Each is the stored one where that still holds, and otherwise
 * comes from the records or, for a parent, from its variants.
 */
export class TimelineReader {
  private readonly records: RecordTimelines;
  private readonly readStored: ReadSubjects<StoredTimeline>;

  constructor(
    private readonly channel: Channel,
    private readonly context: ReaderContext,
  ) {
    const { lanes, permits, now } = context;
    this.records = new RecordTimelines(channel, context);
    this.readStored = shareReads(SUBJECTS_IN_A_BATCH, (subjects) => {
      const read = (): Promise<StoredTimeline[]> =>
        readTimelines(lanes.lookups, keyOf(channel), subjects, now());
      return permits?.channelLookups.run(read) ?? read();
    });
  }

  /** A timeline for each subject, which shows every commit from before the call. */
  async read(subjects: Subject[], options: ReadOptions): Promise<Timeline[]> {
    const { need, parents: wanted, chargeVariants, pace = atOnce } = options;
    const normalised = subjects.map(normaliseSubject);
    const stored = await pace(normalised, 1, this.readStored);
    const decode = this.decoder(need);
    const timelineOf = ({ text, variantCount }: StoredTimeline): Timeline | null => {
      if (variantCount === 0) return decode(text);
      const own = wanted === "nothing" ? NO_RECORDS : wanted ? null : decode(text);
      return own && { ...own, variants: [] };
    };
    const readings = stored.map(
      (one, index): Reading => ({
        subject: normalised[index] as Subject,
        variantCount: one.variantCount,
        timeline: timelineOf(one),
      }),
    );

    const unread = readings.filter(({ timeline }) => !timeline);
    if (unread.length > 0) {
      const parents = unread.filter(({ variantCount }) => variantCount > 0);
      await chargeVariants?.(parents.reduce((sum, { variantCount }) => sum + variantCount, 0));
      const plain = unread.filter(({ variantCount }) => variantCount === 0);
      for (const isShipping of [true, false]) {
        const some = plain.filter(({ subject }) => isShipping === (subject.storeId === null));
        if (some[0])
          await this.readRecords(some, costOf(this.channel, some[0].subject.storeId), pace);
      }
      for (const some of inBatches(parents, (one) => one.variantCount, VARIANTS_IN_A_BATCH)) {
        await this.readParents(some, options);
      }
    }
    return readings.map(({ timeline }) => timeline as Timeline);
  }

  /** How many variants each subject has. */
  async countVariants(subjects: Subject[]): Promise<number[]> {
    const stored = await this.readStored(subjects.map(normaliseSubject));
    return stored.map(({ variantCount }) => variantCount);
  }

  /** Most products share a few timelines, such as the cap for ever. */
  private decoder(need: Need): (text: string | null) => Timeline | null {
    const now = momentAt(this.context.now());
    const decoded = new Map<string, Timeline | null>([["", NO_RECORDS]]);
    return (text) => {
      if (text === null) return null;
      if (!decoded.has(text)) decoded.set(text, decodeTimeline(text, now, need));
      return decoded.get(text) ?? null;
    };
  }

  private async readRecords(
    readings: Reading[],
    cost: number,
    pace: Meter["inTurns"],
  ): Promise<void> {
    const subjects = readings.map(({ subject }) => subject);
    const timelines = await pace(subjects, cost, (some) => this.records.read(some));
    readings.forEach((reading, index) => {
      reading.timeline = timelines[index] as Timeline;
    });
  }

  private async readParents(parents: Reading[], options: ReadOptions): Promise<void> {
    const { need, parents: wanted, pace = atOnce } = options;
    const lists = await pace(parents, 1, (some) =>
      readVariantIds(
        this.context.lanes.lookups,
        linksTenant(keyOf(this.channel)),
        some.map(({ subject }) => subject.productId),
      ),
    );
    const subjects = parents.flatMap(({ subject: { storeId } }, index) =>
      (lists[index] as string[]).map((productId) => ({ productId, storeId })),
    );
    const all = await this.read(subjects, { need: need === "outlook" ? "steps" : need, pace });
    for (const [index, parent] of parents.entries()) {
      const productIds = lists[index] as string[];
      const timelines = all.splice(0, productIds.length);
      const variants = (wanted === "with variants" ? productIds : []).map((productId, at) => ({
        productId,
        timeline: timelines[at] as Timeline,
      }));
      parent.timeline = { ...bestOfVariants(timelines), variants };
      // Its list was emptied meanwhile, so it is a plain product again.
      if (productIds.length === 0) await this.readRecords([parent], 1, pace);
    }
  }
}
