import type { Logger } from "pino";
import { inBatches } from "../../base/batches.js";
import { pause } from "../../base/loops.js";
import type { Channel } from "../../domain/channel/channel.js";
import { revise } from "../../domain/channel/feed.js";
import { NO_RECORDS, type Timeline } from "../../domain/channel/timeline.js";
import { momentAt } from "../../domain/timestamp.js";
import type { Meter } from "../../overload/meter.js";
import { turn } from "../../overload/scheduler.js";
import type { Semaphore } from "../../overload/semaphore.js";
import { analyze, ROWS_WORTH_ANALYZING } from "../../store/analyze.js";
import { CLOCK_TOLERANCE_MS } from "../../store/answers/channel-sql.js";
import type { Marks } from "../../store/answers/find-work.js";
import type { ChannelLease } from "../../store/answers/lease.js";
import type { ReaderContext } from "../record-timelines.js";
import { TimelineReader } from "../timeline-reader.js";
import { BurstDetector } from "./burst.js";
import { keyOf } from "./channel-key.js";
import { type Batch, LOOKUPS_IN_A_BATCH, Planner } from "./planner.js";

export interface TermContext extends ReaderContext {
  /** A replica's channels take turns, which bounds their memory and their connections. */
  turns: Semaphore;
  pollMs: number;
  log: Logger;
}

/** In the order in which each gets a batch of every round, so that none holds up the others. */
const KINDS = ["changes", "variants", "clock", "rework"] as const;

/** During a burst of changes the follower gives way: it works for a tenth of the time. */
const REST_FACTOR = 9;

/** Keeps a channel's stored answers right, for as long as one lease lasts. */
export class Term {
  private readonly planner: Planner;
  private readonly reader: TimelineReader;
  private readonly planned = new Map<(typeof KINDS)[number], Batch[]>();
  /** The time that answers are worked out for. It is never before that of the stored ones. */
  private nowMs = 0;
  private added = 0;
  private analyzeAt = ROWS_WORTH_ANALYZING;

  constructor(
    private readonly channel: Channel,
    private readonly lease: ChannelLease,
    private readonly context: TermContext,
    private readonly signal: AbortSignal,
  ) {
    this.planner = new Planner(context.lanes.lookups, channel, lease);
    this.reader = new TimelineReader(channel, { ...context, now: () => this.nowMs });
  }

  /** Ends when the lease is lost or the service stops. */
  async run(): Promise<void> {
    const { turns, now, pollMs } = this.context;
    const bursts = new BurstDetector(pollMs);
    let [restUntil, wokenAt] = [0, performance.now()];
    while (!this.signal.aborted) {
      const marks = await this.planner.finder.marks(momentAt(now()));
      if (!marks) return;
      let hasMore = false;
      const isBurst = bursts.isBurst(marks.logHead.position, performance.now());
      if (!isBurst || performance.now() >= restUntil) {
        await turns.run(async () => {
          const started = performance.now();
          hasMore = await this.round(marks);
          restUntil = performance.now() + (performance.now() - started) * REST_FACTOR;
        });
      }
      if (hasMore) continue;
      // Changes have gathered during the work too.
      await pause(Math.max(0, wokenAt + pollMs - performance.now()), this.signal);
      wokenAt = performance.now();
    }
  }

  /** Returns whether there is more to do at once. */
  private async round(marks: Marks): Promise<boolean> {
    const cause = this.whyRework(marks);
    if (cause) return this.beginRework(marks, cause);
    let hasMore = false;
    for (const kind of KINDS) {
      this.nowMs = Math.max(this.context.now(), this.storedClockMs);
      let batches = this.planned.get(kind);
      if (!batches?.length) batches = await this.planner[kind](marks, momentAt(this.nowMs));
      this.planned.set(kind, batches);
      const batch = batches.shift();
      if (batch && !(await this.apply(batch))) return true;
      hasMore ||= batch?.hasMore ?? false;
    }
    return hasMore;
  }

  private get storedClockMs(): number {
    return Date.parse(this.lease.progress.clock) || 0;
  }

  private whyRework({ logFloor }: Marks): string | null {
    const { digest, logPosition } = this.lease.progress;
    if (digest !== keyOf(this.channel).digest) return "Its config has changed";
    if (logPosition < logFloor) return "The change log was pruned before they had caught up";
    // A stored timeline has no past.
    const isSetBack = this.context.now() < this.storedClockMs - CLOCK_TOLERANCE_MS;
    return isSetBack ? "The clock was set back" : null;
  }

  /** The rework reads every product after this, so what has changed so far needs no following. */
  private async beginRework({ logHead, variantsHead }: Marks, cause: string): Promise<true> {
    this.context.log.info({ cause }, "Working out a channel's stored answers again");
    this.planned.clear();
    this.nowMs = this.context.now();
    const progress = {
      digest: keyOf(this.channel).digest,
      reworkAfter: "",
      logPosition: logHead.position,
      variantsPosition: variantsHead,
    };
    await this.apply({ subjects: [], progress, logHead, hasMore: true });
    return true;
  }

  /** False where nothing was written, since the lease was lost. */
  private async apply({ subjects, progress, logHead }: Batch): Promise<boolean> {
    const { channel, lease, planner } = this;
    const covered = subjects.filter((subject) => planner.covers(subject));
    const read = await this.reader.read(covered, { need: "steps", pace: this.pace });
    const timelines = new Map(covered.map((subject, index) => [subject, read[index] as Timeline]));
    const stored = subjects.length > 0 ? await planner.finder.stored(subjects) : [];
    const comparisons = subjects.map((subject, index) => ({
      subject,
      timeline: timelines.get(subject) ?? NO_RECORDS,
      stored: stored[index] ?? null,
    }));
    await turn("bulk");
    const clock = momentAt(this.nowMs);
    const { revisions, ...end } = revise(channel, lease.progress, comparisons, clock);
    const next = { ...lease.progress, ...progress, ...end, clock };
    if (!(await lease.commit(next, revisions, logHead))) {
      this.planned.clear();
      return false;
    }
    await this.noteGrowth(
      comparisons.filter((one) => !one.stored && one.timeline.hasRecords).length,
    );
    return true;
  }

  private async noteGrowth(rows: number): Promise<void> {
    this.added += rows;
    if (this.added < this.analyzeAt) return;
    this.analyzeAt = 4 * this.added;
    await analyze(this.context.lanes.lookups, "channel_answer");
  }

  /** Parents can make a batch far longer than it looks, so it is read in parts that a stop can end. */
  private readonly pace: Meter["inTurns"] = async (items, lookupsEach, read) => {
    const results = [];
    for (const some of inBatches(items, () => lookupsEach, LOOKUPS_IN_A_BATCH)) {
      this.signal.throwIfAborted();
      results.push(...(await read(some)));
    }
    return results;
  };
}
