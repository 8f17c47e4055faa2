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

/** A step that lasted this long was healthy, so its failure is the first in a row. */
const HEALTHY_MS = 60_000;

/**
 * Runs `step` until the signal aborts. It returns how many milliseconds to wait before the next, and
 * so does `onFailure`, which is told how many steps in a row have failed.
 */
export async function repeat(
  signal: AbortSignal,
  step: () => Promise<number>,
  onFailure: (error: unknown, failures: number) => number,
): Promise<void> {
  let failures = 0;
  while (!signal.aborted) {
    const started = performance.now();
    let waitMs: number;
    try {
      waitMs = await step();
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      if (performance.now() - started > HEALTHY_MS) failures = 0;
      waitMs = onFailure(error, ++failures);
    }
    await pause(waitMs, signal);
  }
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
