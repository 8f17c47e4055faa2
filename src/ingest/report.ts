import { computeTsOf } from "../domain/freshness.js";
import { availabilityId } from "../domain/key.js";
import { type Decision, type Outcome, reasonFor } from "../domain/outcomes.js";
import type { Timestamp } from "../domain/timestamp.js";
import type { Rejection } from "../events/parse-event.js";

export type ResultCode = "NO_SUCH_LETTER";

export interface EventResult {
  eventId: string | null;
  outcome: Outcome;
  availabilityId: string | null;
  storedComputeTs: Timestamp | null;
  reason: string | null;
  code?: ResultCode;
}

export type Counts = Record<Lowercase<Outcome>, number>;

export interface Report extends Counts {
  results: EventResult[];
}

export const COUNT_OF = {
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

/** Works its fields out when they are read. A file's million results are only ever counted. */
export class DecidedResult implements EventResult {
  constructor(private readonly decision: Decision) {}

  get eventId(): string | null {
    return this.decision.candidate.update.eventId;
  }

  get outcome(): Outcome {
    return this.decision.verdict;
  }

  get availabilityId(): string {
    return availabilityId(this.decision.candidate.encodedKey);
  }

  get storedComputeTs(): Timestamp {
    const { candidate, verdict, previous } = this.decision;
    if (verdict === "ACCEPTED" || !previous) return candidate.update.computeTs;
    return computeTsOf(previous.rank);
  }

  get reason(): string | null {
    return reasonFor(this.decision);
  }

  toJSON(): EventResult {
    const { eventId, outcome, availabilityId, storedComputeTs, reason } = this;
    return { eventId, outcome, availabilityId, storedComputeTs, reason };
  }
}

export function rejectionResult({ eventId, outcome, reason }: Rejection): EventResult {
  return { eventId, outcome, availabilityId: null, storedComputeTs: null, reason };
}

export function countOf(counts: Counts, outcome: Outcome): number {
  return counts[COUNT_OF[outcome]];
}
