import { MiB } from "../limits.js";
import type { FileEvent } from "./splitter.js";

export interface FileBatch {
  events: FileEvent[];
  bytes: number;
}

const BATCH_EVENTS = 1_000;
const BATCH_BYTES = 2 * MiB;

/**
 * Hands a file's events to `send` in order and in batches, and resolves when all are sent.
 * It reads on while one batch is being sent, but by no more than the next one.
 */
export async function sendInBatches(
  file: AsyncIterable<FileEvent[]>,
  send: (batch: FileBatch) => Promise<void>,
): Promise<void> {
  let batch: FileBatch = { events: [], bytes: 0 };
  let sending: Promise<void> = Promise.resolve();
  const flush = async (): Promise<void> => {
    await sending;
    sending = send(batch);
    // Its failure is thrown at the next wait.
    sending.catch(() => {});
    batch = { events: [], bytes: 0 };
  };

  try {
    for await (const events of file) {
      for (const event of events) {
        batch.events.push(event);
        batch.bytes += event.body.length;
        if (batch.events.length >= BATCH_EVENTS || batch.bytes >= BATCH_BYTES) await flush();
      }
    }
    if (batch.events.length > 0) await flush();
  } finally {
    await sending;
  }
}
