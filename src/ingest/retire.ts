import { ServiceError } from "../base/errors.js";
import { isRetirement } from "../domain/freshness.js";
import type { Standing } from "../domain/outcomes.js";
import { momentAt, type Timestamp, timestampAt, toSortable } from "../domain/timestamp.js";
import type { Lanes } from "../store/connection/lanes.js";
import { findRetirable, type RetirableQuery } from "../store/records/find-retirable.js";
import type { Ingestor } from "./ingestor.js";

export interface RetireRequest extends RetirableQuery {
  dryRun: boolean;
}

export interface RetireStep {
  count: number;
  inStockCount: number;
  /** The encoded key to go on from, or null at the end. */
  resumeAfter: string | null;
}

/** Events that arrive meanwhile wait for one transaction of this size at most. */
const RETIREMENTS_PER_TRANSACTION = 500;

/** Examines the next few thousand records, and retires those that match. It is safe to repeat. */
export async function retireStep(
  { lanes, ingestor, now }: { lanes: Lanes; ingestor: Ingestor; now(): number },
  request: RetireRequest,
): Promise<RetireStep> {
  const { computedBefore, dryRun } = request;
  refuseFuture(computedBefore, timestampAt(now()));
  const { records, resumeAfter } = await findRetirable(lanes.pages, request, momentAt(now()));
  if (dryRun) return { ...tally(records.map(({ standing }) => standing)), resumeAfter };

  // Counted by what each write replaced, since an event may have come after the read.
  const replaced: Standing[] = [];
  for (let start = 0; start < records.length; start += RETIREMENTS_PER_TRANSACTION) {
    const keys = records.slice(start, start + RETIREMENTS_PER_TRANSACTION).map(({ key }) => key);
    for (const { verdict, previous } of await ingestor.retire(keys, computedBefore)) {
      if (verdict === "ACCEPTED" && previous) replaced.push(previous);
    }
  }
  return { ...tally(replaced), resumeAfter };
}

function refuseFuture(computedBefore: Timestamp, now: Timestamp): void {
  if (toSortable(computedBefore) <= toSortable(now)) return;
  throw new ServiceError(
    "BAD_USER_INPUT",
    `Cannot retire up to ${computedBefore}, which is in the future: it is now ${now}. ` +
      "Every event computed until then would be stale.",
  );
}

function tally(standings: Standing[]): Omit<RetireStep, "resumeAfter"> {
  return {
    count: standings.filter(({ rank }) => !isRetirement(rank)).length,
    inStockCount: standings.filter(({ figure }) => figure).length,
  };
}
