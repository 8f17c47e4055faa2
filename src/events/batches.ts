import { MiB } from "../base/limits.js";
import type { RawEvent } from "./raw-event.js";
import type { FileEvent } from "./splitting/splitter.js";

export interface FileBatch<Event = FileEvent> {
  events: Event[];
  bytes: number;
}

type Send<Event> = (batch: FileBatch<Event>) => Promise<void>;

const BATCH_EVENTS = 1_000;
const BATCH_BYTES = 2 * MiB;
/** A file of up to this many events keeps its whole order. */
const EVENTS_IN_ONE_ORDER = 2_000;

/**
 * Hands a file's events to `send` in order, and resolves when all are sent. With `writerOf`, the rest
 * of a long file goes to a queue for each writer, and each queue keeps its own order.
 */
export async function sendInBatches<Event extends Pick<RawEvent, "body">>(
  file: AsyncIterable<Iterable<Event>> | Iterable<Event>[],
  send: Send<Event>,
  writerOf?: (event: Event) => number,
): Promise<void> {
  const first = new BatchQueue(send);
  const queues = [first];
  let count = 0;
  try {
    for await (const events of file) {
      for (const event of events) {
        if (count++ === EVENTS_IN_ONE_ORDER && writerOf) await first.sent;
        const index = count > EVENTS_IN_ONE_ORDER && writerOf ? writerOf(event) : 0;
        queues[index] ??= new BatchQueue(send);
        const full = queues[index].add(event);
        if (full) await full;
      }
    }
  } finally {
    await Promise.allSettled(queues.map(({ sent }) => sent));
  }
  await Promise.all(queues.map(({ sent }) => sent));
}

/**
 * Sends one batch at a time. Meanwhile it fills the next, which then leaves however full it is: a
 * slow pipe waits for nothing.
 */
class BatchQueue<Event extends Pick<RawEvent, "body">> {
  /** Settles when all that was added has been sent. */
  sent = Promise.resolve();
  private filling: FileBatch<Event> | null = null;
  private taken = Promise.resolve();

  constructor(private readonly send: Send<Event>) {}

  /** Returns a promise where the next event must wait. */
  add(event: Event): Promise<void> | undefined {
    this.filling ??= this.queueBatch();
    const { filling } = this;
    filling.events.push(event);
    filling.bytes += event.body?.length ?? 0;
    const isFull = filling.events.length >= BATCH_EVENTS || filling.bytes >= BATCH_BYTES;
    return isFull ? this.taken : undefined;
  }

  private queueBatch(): FileBatch<Event> {
    const batch: FileBatch<Event> = { events: [], bytes: 0 };
    this.taken = this.sent.then(() => {
      this.filling = null;
    });
    this.sent = this.taken.then(() => this.send(batch));
    // A failure is thrown at the next wait.
    this.sent.catch(() => {});
    return batch;
  }
}
