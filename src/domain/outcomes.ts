import { type Figure, type FigureStep, figureSteps, stepsFrom } from "./figure.js";
import { computeTsOf, isRetirement, judge, type Rank, rankOf, type Verdict } from "./freshness.js";
import { encodeKey } from "./key.js";
import type { Update } from "./record.js";
import type { Moment } from "./timestamp.js";
import { publishedQuantity } from "./window.js";
import { encodeWindows } from "./window-format.js";

export const OUTCOMES = ["ACCEPTED", "STALE", "DUPLICATE", "IGNORED", "INVALID"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** An update, ready to compete for its record. */
export interface Candidate {
  update: Update;
  encodedKey: string;
  encodedWindows: string;
  rank: Rank;
  steps: FigureStep[];
}

/** What a record holds at the moment of a commit. */
export interface Standing {
  rank: Rank;
  /** What its last change said. */
  loggedQuantity: number;
  figure: Figure;
}

export interface Decision {
  candidate: Candidate;
  verdict: Verdict;
  /** The candidate's, at the moment of the commit. */
  figure: Figure;
  /** What the candidate was judged against, or null where there was no record. */
  previous: Standing | null;
}

/** By encoded key. Null where there is no record. */
export type Standings = ReadonlyMap<string, Standing | null>;

export function toCandidate(update: Update): Candidate {
  const encodedWindows = encodeWindows(update);
  const rank = rankOf(update.computeTs, publishedQuantity(update), encodedWindows);
  const steps = figureSteps(update);
  return { update, encodedKey: encodeKey(update.key), encodedWindows, rank, steps };
}

export function figureOf({ steps }: Candidate, now: Moment): Figure {
  return stepsFrom(steps, now)[0].quantity;
}

/** The candidate that holds each key once the whole batch has been applied to an empty store. */
export function winners(candidates: Candidate[]): Candidate[] {
  const best = new Map<string, Candidate>();
  for (const candidate of candidates) {
    const verdict = judge(candidate.rank, best.get(candidate.encodedKey)?.rank ?? null);
    if (verdict === "ACCEPTED") best.set(candidate.encodedKey, candidate);
  }
  return [...best.values()];
}

/** Judges a batch as if its candidates came one at a time, given what was stored before it. */
export function decide(candidates: Candidate[], stored: Standings, now: Moment): Decision[] {
  const held = new Map<string, Standing>();
  return candidates.map((candidate) => {
    const { encodedKey, rank } = candidate;
    const previous = held.get(encodedKey) ?? stored.get(encodedKey) ?? null;
    const verdict = judge(rank, previous?.rank ?? null);
    const figure = figureOf(candidate, now);
    if (verdict === "ACCEPTED") held.set(encodedKey, { rank, loggedQuantity: figure ?? 0, figure });
    return { candidate, verdict, figure, previous };
  });
}

/** Why a candidate was not accepted, or null where it was. */
export function reasonFor({ candidate, verdict, previous }: Decision): string | null {
  if (verdict === "ACCEPTED" || previous === null) return null;
  const stored = computeTsOf(previous.rank);
  if (isRetirement(previous.rank)) return `the record is retired up to the computeTs ${stored}`;
  if (verdict === "DUPLICATE")
    return `the record already holds these figures at computeTs ${stored}`;
  return candidate.update.computeTs === stored
    ? `the record holds other figures at the same computeTs ${stored}, and they win the tie`
    : `the record holds the later computeTs ${stored}`;
}
