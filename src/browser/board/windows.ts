/** A record's figure, in the board's terms. It asks each second, so it cannot ask the API. */
import { windowAt as coveringWindow, windowSteps } from "../../domain/figure.js";
import { momentAt } from "../../domain/timestamp.js";
import type { StockWindow, Windows } from "./queries/operations.js";

export function allWindows<Window extends StockWindow>(record: Windows<Window>): Window[] {
  return [record.currentAvailability, ...record.futureAvailability];
}

export function windowAt<Window extends StockWindow>(
  record: Windows<Window>,
  ms: number,
): Window | null {
  return coveringWindow(record, momentAt(ms));
}

/** Null where no window covers the moment. */
export function sellableAt(record: Windows, ms: number): number | null {
  return windowAt(record, ms)?.sellableQuantity ?? null;
}

/** Each moment at which a window begins or ends, in order, with the figure from then. */
export function edgesOf(record: Windows): { ms: number; quantity: number | null }[] {
  return windowSteps(record)
    .slice(1)
    .map(({ from, covering }) => ({
      ms: Date.parse(from),
      quantity: covering?.sellableQuantity ?? null,
    }));
}

/** The first later moment with something to sell. */
export function nextStock(
  record: Windows,
  after: number,
): { ms: number; quantity: number } | undefined {
  for (const { ms, quantity } of edgesOf(record)) {
    if (ms > after && quantity) return { ms, quantity };
  }
  return undefined;
}

/** Of a record with no figure now: when its last one ended, if it has had any. */
export function lastEnd(record: Windows, now: number): number | undefined {
  return edgesOf(record).findLast(({ ms }) => ms <= now)?.ms;
}
