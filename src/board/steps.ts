import type { Figure, StockWindow } from "./api/operations.js";
import { formatQuantity } from "./format.js";

/** A quantity that holds from `ms` until the next step. Null where nothing is known. */
export interface Step {
  ms: number;
  quantity: number | null;
  caption: string;
}

const HOUR_MS = 3_600_000;
/** SIP writes an open end as the year 2500, at midnight in any zone. */
const NEVER_MS = Date.UTC(2499, 11, 31);

/** Figures, given newest first, by computeTs. The last one holds until now. */
export function pastSteps(figures: Figure[], now: number): Step[] {
  const steps = figures.toReversed().map(({ sellableQuantity, computeTs, eventId }) => ({
    ms: Date.parse(computeTs),
    quantity: sellableQuantity,
    caption: `${formatQuantity(sellableQuantity)} at ${computeTs}${eventId ? `, ${eventId}` : ""}`,
  }));
  return heldUntil(steps, now);
}

/** What is available from now on. Where two windows overlap, the later one counts. */
export function futureSteps(windows: StockWindow[], now: number): Step[] {
  const spans = windows
    .map((window) => ({
      window,
      from: window.fromTs ? Date.parse(window.fromTs) : Number.MIN_SAFE_INTEGER,
      to: window.toTs ? Date.parse(window.toTs) : NEVER_MS,
    }))
    .sort((a, b) => a.from - b.from);
  const edges = spans
    .flatMap(({ from, to }) => [from, to])
    .filter((ms) => ms > now && ms < NEVER_MS);

  const steps = [...new Set([now, ...edges])]
    .sort((a, b) => a - b)
    .map((ms): Step => {
      const window = spans.findLast(({ from, to }) => from <= ms && ms < to)?.window;
      if (!window) return { ms, quantity: null, caption: "No window covers this time" };
      const quantity = window.fulfillmentAllowed ? window.availableQuantity : 0;
      return {
        ms,
        quantity,
        caption: `${formatQuantity(quantity)} from ${window.fromTs ?? "now"}`,
      };
    });
  const last = steps.at(-1)?.ms ?? now;
  return heldUntil(steps, last + ((last - now) / 3 || HOUR_MS));
}

function heldUntil(steps: Step[], ms: number): Step[] {
  const last = steps.at(-1);
  return last ? [...steps, { ...last, ms: Math.max(ms, last.ms + 1000) }] : [];
}
