import type { LogSegment } from "../domain/change.js";
import { inheritAttributes, inheritingKeys } from "../domain/item-attributes.js";
import { type Candidate, type Decision, decide, winners } from "../domain/outcomes.js";
import { onlyRaisesMarker } from "../domain/retirement.js";
import { type Timestamp, toSortable } from "../domain/timestamp.js";
import type { Database } from "./connection/database.js";
import { appendChanges } from "./log/append-changes.js";
import { rewriteRecords, upsertRecords } from "./records/upsert-records.js";
import { insertDeadLetters, type NewDeadLetter } from "./source-state/dead-letters.js";

export interface Batch {
  candidates: Candidate[];
  deadLetters: NewDeadLetter[];
}

export interface Commit {
  /** One for each candidate, in order. */
  decisions: Decision[];
  /** Null where nothing changed. */
  appended: LogSegment | null;
}

/** Applies the freshness rule to a batch: records, log and dead letters commit together. */
export function commitBatch(
  database: Database,
  { candidates, deadLetters }: Batch,
  now: Timestamp,
): Promise<Commit> {
  return database.transaction(async (transaction) => {
    if (deadLetters.length > 0) await insertDeadLetters(transaction, deadLetters, now);
    if (candidates.length === 0) return { decisions: [], appended: null };

    const inheriting = inheritingKeys(candidates);
    const before = await upsertRecords(transaction, winners(candidates), inheriting, now);
    const decisions = decide(candidates, before.standings, toSortable(now));
    const { accepted, replaced } = inheritAttributes(
      decisions.filter(({ verdict }) => verdict === "ACCEPTED"),
      inheriting,
      before.attributes,
    );
    if (replaced.length > 0) await rewriteRecords(transaction, replaced, now);
    const changes = accepted.filter((decision) => !onlyRaisesMarker(decision));
    const appended = changes.length > 0 ? await appendChanges(transaction, changes, now) : null;
    return { decisions, appended };
  });
}
