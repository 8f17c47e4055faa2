import DataLoader from "dataloader";
import { inBatches } from "../base/batches.js";
import type { Subject } from "../domain/channel/subject.js";

export type ReadSubjects<Result> = (subjects: Subject[]) => Promise<Result[]>;

/**
 * Lets calls that come together share a read. A batch takes calls until it has `size` subjects, so
 * while the database reads one, this process can work on another. A call only joins a read that has
 * not begun, and nothing is cached, so it sees every earlier commit.
 */
export function shareReads<Result>(size: number, read: ReadSubjects<Result>): ReadSubjects<Result> {
  const readBatch = (calls: Subject[][]): Promise<Result[]>[] => {
    const reading = read(calls.flat()).then((results) =>
      calls.map(({ length }) => results.splice(0, length)),
    );
    return calls.map(async (_, index) => (await reading)[index] as Result[]);
  };
  const loader = new DataLoader<Subject[], Promise<Result[]>>(
    async (calls) => inBatches(calls, ({ length }) => length, size).flatMap(readBatch),
    { cache: false, batchScheduleFn: (send) => setImmediate(send) },
  );
  return async (subjects) => (subjects.length > 0 ? loader.load(subjects) : []);
}
