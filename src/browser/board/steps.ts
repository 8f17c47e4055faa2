import { formatQuantity } from "./format.js";
import type { Figure, Windows } from "./queries/operations.js";
import { edgesOf, sellableAt } from "./windows.js";

/** A quantity that holds from `ms` until the next step. Null where nothing is known. */
export interface Step {
  ms: number;
  quantity: number | null;
  caption: string;
}

const HOUR_MS = 3_600_000;

/** Figures, given newest first, by computeTs. From the last until now, `current`'s windows hold. */
export function pastSteps(figures: Figure[], current: Windows | undefined, now: number): Step[] {
  const steps = figures.toReversed().map(figureStep);
  if (current) {
    const since = steps.at(-1)?.ms ?? now;
    const edges = edgesOf(current).filter(({ ms }) => ms > since && ms <= now);
    steps.push(...edges.map(windowStep));
  }
  return closed(steps, now);
}

/** What is sellable from now on. */
export function futureSteps(record: Windows, now: number): Step[] {
  const edges = edgesOf(record).filter(({ ms }) => ms > now);
  const steps = [{ ms: now, quantity: sellableAt(record, now) }, ...edges].map(windowStep);
  const last = steps.at(-1)?.ms ?? now;
  return closed(steps, last + ((last - now) / 3 || HOUR_MS));
}

function figureStep({ sellableQuantity, known, computeTs, eventId, retired }: Figure): Step {
  const ms = Date.parse(computeTs);
  if (retired) return { ms, quantity: null, caption: `Retired as of ${computeTs}` };
  if (!known) return { ms, quantity: null, caption: `Unknown at ${computeTs}` };
  const caption = `${formatQuantity(sellableQuantity)} at ${computeTs}`;
  return { ms, quantity: sellableQuantity, caption: eventId ? `${caption}, ${eventId}` : caption };
}

function windowStep({ ms, quantity }: Omit<Step, "caption">): Step {
  if (quantity === null) return { ms, quantity, caption: "No window covers this time" };
  return {
    ms,
    quantity,
    caption: `${formatQuantity(quantity)} from ${new Date(ms).toISOString()}`,
  };
}

/** A line needs two points, so the last step, and each one before a gap, is repeated at its end. */
function closed(steps: Step[], endMs: number): Step[] {
  return steps.flatMap((step, index) => {
    const next = steps[index + 1];
    if (!next) return [step, { ...step, ms: Math.max(endMs, step.ms + 1000) }];
    const precedesGap = step.quantity !== null && next.quantity === null;
    return precedesGap ? [step, { ...step, ms: Math.max(step.ms, next.ms - 1) }] : [step];
  });
}
