import { computeTsOf } from "../availability/freshness.js";
import { availabilityId } from "../availability/key.js";
import { type Decision, type Outcome, reasonFor } from "../availability/outcomes.js";
import type { Timestamp } from "../availability/timestamp.js";
import type { SetAside } from "../events/parse-event.js";

export interface EventResult {
  eventId: string | null;
  outcome: Outcome;
  availabilityId: string | null;
  storedComputeTs: Timestamp | null;
  reason: string | null;
}

export type Counts = Record<Lowercase<Outcome>, number>;

export interface Report extends Counts {
  results: EventResult[];
}

const COUNT_OF = {
  ACCEPTED: "accepted",
  STALE: "stale",
  DUPLICATE: "duplicate",
  IGNORED: "ignored",
  INVALID: "invalid",
} as const;

export function noCounts(): Counts {
  return { accepted: 0, stale: 0, duplicate: 0, ignored: 0, invalid: 0 };
}

export function addCounts(total: Counts, more: Counts): void {
  for (const name of Object.values(COUNT_OF)) total[name] += more[name];
}

export function toReport(results: EventResult[]): Report {
  const counts = noCounts();
  for (const { outcome } of results) counts[COUNT_OF[outcome]]++;
  return { ...counts, results };
}

export function decidedResult(decision: Decision): EventResult {
  const { candidate, verdict, previous } = decision;
  const kept = verdict === "ACCEPTED" ? null : previous;
  return {
    eventId: candidate.update.eventId,
    outcome: verdict,
    availabilityId: availabilityId(candidate.encodedKey),
    storedComputeTs: kept ? computeTsOf(kept) : candidate.update.computeTs,
    reason: reasonFor(decision),
  };
}

export function setAsideResult({ eventId, outcome, reason }: SetAside): EventResult {
  return { eventId, outcome, availabilityId: null, storedComputeTs: null, reason };
}

export function countOf(counts: Counts, outcome: Outcome): number {
  return counts[COUNT_OF[outcome]];
}
