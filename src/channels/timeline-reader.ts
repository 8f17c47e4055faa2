import DataLoader from "dataloader";
import { TimedOut } from "../base/errors.js";
import type { Channel } from "../domain/channel/channel.js";
import type { MixedField } from "../domain/channel/kinds.js";
import { type Timeline, TimelineBuilder } from "../domain/channel/timeline.js";
import type { Filter } from "../domain/filter.js";
import { momentAt } from "../domain/timestamp.js";
import type { Permits } from "../overload/resources.js";
import type { Lanes } from "../store/connection/lanes.js";
import { foldFirst } from "../store/records/fold-records.js";
import { decodeFigures } from "../store/records/record-format.js";
import { filterOf, isSum, rangesOf, type Subject } from "./selection.js";

export interface TimelineReaderContext {
  lanes: Lanes;
  permits: Permits | null;
  now(): number;
  onMixed(channel: Channel, field: MixedField, productId: string): void;
}

type Purpose = "shipping" | "pickup";
type Batcher = DataLoader<Subject[], Promise<Timeline[]>>;

/**
 * A batch takes calls until it has this many subjects. It ends as its last call does, and while
 * the database reads one batch, this process can work on another.
 */
const SUBJECTS_IN_A_BATCH = { lookups: 400, sums: 32 };

/**
 * Reads one channel's timelines. Calls that come together share statements. A call only joins a
 * statement that is not yet sent, and nothing is cached, so it sees every earlier commit.
 */
export class TimelineReader {
  private readonly batches: Record<Purpose, Batcher>;

  constructor(
    private readonly channel: Channel,
    private readonly context: TimelineReaderContext,
  ) {
    const batching = (purpose: Purpose): Batcher => {
      const filter = filterOf(channel, purpose);
      const sums = purpose === "shipping" && isSum(channel, null);
      const readBatch = (calls: Subject[][]): Promise<Timeline[]>[] => {
        const reading = this.readAll(calls.flat(), filter, sums).then((timelines) =>
          calls.map(({ length }) => timelines.splice(0, length)),
        );
        return calls.map(async (_, index) => (await reading)[index] as Timeline[]);
      };
      const size = SUBJECTS_IN_A_BATCH[sums ? "sums" : "lookups"];
      return new DataLoader(async (calls) => inBatches(calls, size).flatMap(readBatch), {
        cache: false,
        batchScheduleFn: (send) => setImmediate(send),
      });
    };
    this.batches = { shipping: batching("shipping"), pickup: batching("pickup") };
  }

  /** A timeline for each subject. They are all for shipping, or all for pickup. */
  async read(subjects: Subject[]): Promise<Timeline[]> {
    const [first] = subjects;
    return first ? this.batches[first.storeId === null ? "shipping" : "pickup"].load(subjects) : [];
  }

  private async readAll(subjects: Subject[], filter: Filter, sums: boolean): Promise<Timeline[]> {
    const { channel } = this;
    const { lanes, permits, now, onMixed } = this.context;
    const lane = sums ? lanes.pages : lanes.lookups;
    const semaphore = sums ? permits?.channelSums : permits?.channelLookups;
    const timelines: Timeline[] = [];
    const readSome = (): Promise<Timeline[]> => {
      const moment = momentAt(now());
      return foldFirst(lane, subjects.slice(timelines.length), {
        filter,
        kind: sums ? "bulk" : "request",
        rangesOf: (subject) => rangesOf(channel, subject),
        begin: ({ productId }) => {
          const builder = new TimelineBuilder(channel, moment);
          const finish = (): Timeline => {
            const timeline = builder.build();
            if (timeline.mixedField) onMixed(channel, timeline.mixedField, productId);
            return timeline;
          };
          return { add: (row) => builder.add(decodeFigures(row)), finish };
        },
      });
    };

    const deadline = performance.now() + lanes.pages.timeoutMs;
    while (timelines.length < subjects.length) {
      if (performance.now() > deadline)
        throw new TimedOut("The read took too long. Ask for fewer products.");
      timelines.push(...(await (semaphore?.run(readSome) ?? readSome())));
    }
    return timelines;
  }
}

function inBatches(calls: readonly Subject[][], subjects: number): Subject[][][] {
  const batches: Subject[][][] = [];
  let left = 0;
  for (const call of calls) {
    if (left <= 0) {
      batches.push([]);
      left = subjects;
    }
    batches.at(-1)?.push(call);
    left -= call.length;
  }
  return batches;
}
