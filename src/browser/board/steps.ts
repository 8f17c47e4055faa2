import { formatQuantity } from "./format.js";
import type { Figure, Windows } from "./queries/operations.js";
import { edgesOf, sellableAt } from "./windows.js";

/** A quantity that holds from `ms` until the next step. Null where nothing is known. */
export interface Step {
  ms: number;
  quantity: number | null;
  caption: string;
}

export interface PastStep extends Step {
  /** The event or retirement whose step it is. */
  figure: Figure;
  /** As it is printed. */
  from: string;
}

const HOUR_MS = 3_600_000;

/**
 * Each figure's windows hold from its computeTs until the next figure's. They come newest first,
 * and the steps oldest first. Those of the newest figure go on past the present.
 */
export function pastSteps(figures: Figure[]): PastStep[] {
  let until = Number.POSITIVE_INFINITY;
  const byFigure = figures.map((figure) => {
    // One from a clock that runs ahead has held since it was accepted.
    const since = Math.min(Date.parse(figure.computeTs), Date.parse(figure.acceptedAt), until);
    const steps = stepsOf(figure, since, until);
    until = since;
    return steps;
  });
  return byFigure.reverse().flat();
}

/** What is sellable from now on. */
export function futureSteps(record: Windows, now: number): Step[] {
  const edges = edgesOf(record).filter(({ ms }) => ms > now);
  const steps = [{ ms: now, quantity: sellableAt(record, now) }, ...edges].map(windowStep);
  const last = steps.at(-1)?.ms ?? now;
  return closed(steps, last + ((last - now) / 3 || HOUR_MS));
}

function stepsOf(figure: Figure, since: number, until: number): PastStep[] {
  const { computeTs, eventId, retired } = figure;
  const step = (ms: number, quantity: number | null, from: string): PastStep => {
    const caption = `${describeQuantity(quantity, retired)} from ${from}`;
    return { ms, quantity, figure, from, caption: eventId ? `${caption}, ${eventId}` : caption };
  };
  if (retired) return [step(since, null, computeTs)];
  const steps = [step(since, sellableAt(figure, since), computeTs)];
  for (const { ms, quantity } of edgesOf(figure)) {
    if (ms <= since || ms >= until || quantity === steps.at(-1)?.quantity) continue;
    steps.push(step(ms, quantity, new Date(ms).toISOString()));
  }
  return steps;
}

export function describeQuantity(quantity: number | null, retired: boolean): string {
  if (retired) return "Retired";
  return quantity === null ? "Unknown" : formatQuantity(quantity);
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
export function closed(steps: Step[], endMs: number): Step[] {
  return steps.flatMap((step, index) => {
    const next = steps[index + 1];
    if (!next) return [step, { ...step, ms: Math.max(endMs, step.ms + 1000) }];
    const precedesGap = step.quantity !== null && next.quantity === null;
    return precedesGap ? [step, { ...step, ms: Math.max(step.ms, next.ms - 1) }] : [step];
  });
}
