import { MiB } from "../limits.js";
import type { FileEvent } from "./splitter.js";

export interface FileBatch {
  events: FileEvent[];
  bytes: number;
}

const BATCH_EVENTS = 1_000;
const BATCH_BYTES = 2 * MiB;

/**
 * Hands a file's events to `send` in order, and resolves when all are sent. While one batch is
 * being sent it fills the next, which then leaves however full it is: a slow pipe waits for nothing.
 */
export async function sendInBatches(
  file: AsyncIterable<FileEvent[]>,
  send: (batch: FileBatch) => Promise<void>,
): Promise<void> {
  let filling: FileBatch | null = null;
  let taken = Promise.resolve();
  let sent = Promise.resolve();
  const queueBatch = (): FileBatch => {
    const batch: FileBatch = { events: [], bytes: 0 };
    taken = sent.then(() => {
      filling = null;
    });
    sent = taken.then(() => send(batch));
    // A failure is thrown at the next wait.
    sent.catch(() => {});
    return batch;
  };

  try {
    for await (const events of file) {
      for (const event of events) {
        filling ??= queueBatch();
        filling.events.push(event);
        filling.bytes += event.body.length;
        if (filling.events.length >= BATCH_EVENTS || filling.bytes >= BATCH_BYTES) await taken;
      }
    }
  } finally {
    await sent;
  }
}
