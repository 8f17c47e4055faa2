/**
 * A record's figure at a moment is the sellable quantity of the window that covers it. Where none
 * does, it is not known. The full API, the storefront and the board all ask this file.
 */
import { type Moment, type Timestamp, toSortable } from "./timestamp.js";
import { sellableIn, type Window, type Windows } from "./window.js";

/** A sellable quantity, or null where it is not known. */
export type Figure = number | null;

/** The figure from a moment until the next step. */
export interface FigureStep {
  from: Moment;
  quantity: Figure;
}

export type Span = Pick<Window, "fromTs" | "toTs">;

/** Without a `computeTs`, the windows are read exactly as they were published. */
export interface Schedule<W extends Span = Window> extends Windows<W> {
  computeTs?: Timestamp;
}

/** What holds from a moment until the next step. */
export interface WindowStep<W> {
  from: Moment;
  /** Where windows overlap, the one that began later. */
  covering: W | null;
  /** Whether or not it has ended. */
  lastBegun: W | null;
}

export const ALWAYS: Moment = "";
/** SIP writes "never" as the start of the year 2500, in any time zone. */
export const NEVER: Moment = "2499-12-31";

export function figureAt(record: Schedule, moment: Moment): Figure {
  const window = windowAt(record, moment);
  return window && sellableIn(window);
}

/** A record's figure over all time. With `keepExpired`, a window counts until another begins. */
export function figureSteps(record: Schedule, keepExpired = false): FigureStep[] {
  const steps: FigureStep[] = [];
  for (const { from, covering, lastBegun } of windowSteps(record)) {
    const window = covering ?? (keepExpired ? lastBegun : null);
    const quantity = window && sellableIn(window);
    if (quantity !== steps.at(-1)?.quantity) steps.push({ from, quantity });
  }
  return steps;
}

export function windowAt<W extends Span>(record: Schedule<W>, moment: Moment): W | null {
  if (isSteady(record)) return record.currentAvailability;
  return stepsFrom(windowSteps(record), moment)[0].covering;
}

/** A record's windows over all time. The first step is from ALWAYS. */
export function windowSteps<W extends Span>(record: Schedule<W>): WindowStep<W>[] {
  const { currentAvailability: current, futureAvailability: future } = record;
  if (isSteady(record)) return [{ from: ALWAYS, covering: current, lastBegun: current }];

  const earliest = hasBegun(record) ? startOf(current) : ALWAYS;
  const spans = [current, ...future]
    .map((window) => ({ window, start: startOf(window), end: endOf(window) }))
    .sort((a, b) => Number(a.start > b.start) - Number(a.start < b.start));
  const edges = new Set([earliest]);
  for (const { start, end } of spans) {
    if (start > earliest && start < NEVER) edges.add(start);
    if (end > earliest && end < NEVER) edges.add(end);
  }

  // The last of `open` began latest. One that has ended is dropped once it comes to be last.
  const open: typeof spans = [];
  let begun = 0;
  return [...edges].sort().map((edge) => {
    for (let next = spans[begun]; next && next.start <= edge; next = spans[++begun])
      open.push(next);
    for (let last = open.at(-1); last && last.end <= edge; last = open.at(-1)) open.pop();
    return {
      from: edge === earliest ? ALWAYS : edge,
      covering: open.at(-1)?.window ?? null,
      lastBegun: spans[begun - 1]?.window ?? null,
    };
  });
}

/** The steps from the one that holds at `moment`. */
export function stepsFrom<Step extends { from: Moment }>(
  steps: Step[],
  moment: Moment,
): [Step, ...Step[]] {
  const later = steps.findIndex(({ from }) => from > moment);
  return (later < 0 ? steps.slice(-1) : steps.slice(Math.max(later - 1, 0))) as [Step, ...Step[]];
}

/** Whether one window holds at all times, as in most records. */
function isSteady(record: Schedule<Span>): boolean {
  const { currentAvailability: current, futureAvailability: future } = record;
  return future.length === 0 && endOf(current) === NEVER && (!current.fromTs || hasBegun(record));
}

/** Whether the current window had begun for its producer, whose clock may be ahead of ours. */
function hasBegun({ currentAvailability, computeTs }: Schedule<Span>): boolean {
  return computeTs !== undefined && startOf(currentAvailability) <= toSortable(computeTs);
}

function startOf({ fromTs }: Span): Moment {
  return fromTs ? toSortable(fromTs) : ALWAYS;
}

export function endOf({ toTs }: Span): Moment {
  return toTs && toTs < NEVER ? toSortable(toTs) : NEVER;
}
