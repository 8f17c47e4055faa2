import { KiB } from "../base/limits.js";
import { prefixed, problemOf } from "../domain/problem.js";
import { DamagedGzip, gunzipped, TrailingBytes } from "./gzip.js";
import { isObject } from "./json.js";
import { describeFormat } from "./not-events.js";
import { type FileEvent, Splitter } from "./splitting/splitter.js";
import { unwrap } from "./wrappers.js";

export type { FileEvent };

/** A file that starts with this much else than JSON objects is taken not to hold events. */
const MAX_LEADING_ITEMS = 1_000;
const MAX_LEADING_BYTES = 8_192 * KiB;
const HEAD_BYTES = 4 * KiB;

/**
 * The one reader of event files. Yields events as their bytes arrive. What is wrong with the
 * content comes as events with a `problem`: it throws only where the source does.
 */
export async function* readEventFile(source: AsyncIterable<Buffer>): AsyncGenerator<FileEvent[]> {
  const splitter = new Splitter();
  let head: Buffer = Buffer.alloc(0);
  let line = 1;
  // Held back until an object shows that this is a file of events at all.
  let leading: FileEvent[] | null = [];

  const release = (events: FileEvent[]): FileEvent[] => {
    line = events.at(-1)?.line ?? line;
    if (!leading) return events;
    const all = leading.concat(events);
    leading = events.some(({ value }) => isObject(unwrap(value))) ? null : all;
    return leading ? [] : all;
  };

  let damage: FileEvent[] = [];
  try {
    for await (const chunk of gunzipped(source)) {
      if (head.length < HEAD_BYTES) head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES)]);
      yield release(splitter.write(chunk));
      if (leading && isTooMuch(leading)) return yield [notEvents(head, leading)];
    }
    yield release(splitter.end());
  } catch (error) {
    if (!(error instanceof DamagedGzip)) throw error;
    if (error instanceof TrailingBytes) yield release(splitter.end());
    const { reason, cause } = error.problem;
    const effect = ", so the file is read no further";
    const problem = { reason: reason + effect, cause: cause + effect, truncated: true };
    damage = [{ problem, body: Buffer.alloc(0), line, unfinished: error.unfinished }];
  }
  const isOneBadEvent = leading?.length === 1 && !describeFormat(head);
  if (leading?.length) yield isOneBadEvent ? leading : [notEvents(head, leading)];
  yield damage;
}

function isTooMuch(items: FileEvent[]): boolean {
  const bytes = items.reduce((sum, { body }) => sum + body.length, 0);
  return items.length > MAX_LEADING_ITEMS || bytes > MAX_LEADING_BYTES;
}

function notEvents(head: Buffer, [first]: FileEvent[]): FileEvent {
  const format = describeFormat(head);
  const why = format
    ? prefixed("it is", format)
    : (first?.problem ?? problemOf("its values are not JSON objects"));
  return {
    problem: {
      ...prefixed("the file holds no events:", why),
      truncated: head.length >= HEAD_BYTES,
    },
    body: head.subarray(0, HEAD_BYTES),
    line: 1,
  };
}
