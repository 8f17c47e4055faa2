import { setTimeout } from "node:timers/promises";
import pRetry from "p-retry";
import { hasCode, TimedOut } from "./errors.js";

/** Something that works in the background until it is stopped. */
export interface Running {
  stop(): Promise<void>;
}

/** Waits for `ms`, or less where the signal aborts first. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** Starts `work`, which is to end soon after its signal aborts. */
export function runInBackground(work: (signal: AbortSignal) => Promise<void>): Running {
  const stopping = new AbortController();
  const running = work(stopping.signal);
  return {
    stop: () => {
      stopping.abort();
      return running;
    },
  };
}

/** Tries `work` with growing pauses until it is no longer UNAVAILABLE. Rejects on abort. */
export function untilAvailable<T>(
  work: () => Promise<T>,
  signal: AbortSignal | undefined,
  onRetry?: (error: Error) => void,
): Promise<T> {
  return pRetry(work, {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 100,
    maxTimeout: 3_000,
    randomize: true,
    signal,
    shouldRetry: ({ error }) => {
      if (!hasCode(error, "UNAVAILABLE") || error instanceof TimedOut) return false;
      onRetry?.(error);
      return true;
    },
  });
}

/** How long to wait after this many failures in a row. */
export function backoffMs(failures: number): number {
  return Math.min(250 * 2 ** failures, 30_000);
}
