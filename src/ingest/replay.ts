import { decodeJson, type RawEvent } from "../events/raw-event.js";
import { isKeptWhole } from "../events/reasons.js";
import { withoutConfluentPrefix } from "../events/wrappers.js";
import type { Database } from "../store/connection/database.js";
import {
  deleteDeadLetters,
  findDeadLetters,
  updateReason,
} from "../store/source-state/dead-letters.js";
import type { Ingestor } from "./ingestor.js";
import { type EventResult, type Report, toReport } from "./report.js";

/** A body may be 1 MiB, so this many are well within the write queue's bound. */
const LETTERS_AT_ONCE = 25;

/**
 * Sends dead letters through the write path again. It removes those that are no longer INVALID, and
 * gives the others their reason of today.
 */
export async function replayDeadLetters(
  database: Database,
  ingestor: Ingestor,
  ids: bigint[],
): Promise<Report> {
  const results: EventResult[] = [];
  for (let start = 0; start < ids.length; start += LETTERS_AT_ONCE) {
    const step = ids.slice(start, start + LETTERS_AT_ONCE);
    const letters = await findDeadLetters(database, step);
    const events = step.map((id): RawEvent => {
      const letter = letters.find((candidate) => candidate.id === id);
      if (letter && !isKeptWhole(letter.reason, letter.body.length)) {
        return {
          problem: `its body was not kept whole, so it cannot be replayed: ${letter.reason}`,
        };
      }
      return letter
        ? {
            ...decodeJson(withoutConfluentPrefix(letter.body)),
            // An earlier release kept it as it was spelled.
            tenantId: letter.tenantId?.normalize(),
          }
        : { problem: `there is no dead letter ${id}` };
    });
    const bytes = letters.reduce((sum, { body }) => sum + body.length, 0);
    const report = await ingestor.ingest({ source: "replay", events, bytes });
    const mended = step.filter((_, index) => report.results[index]?.outcome !== "INVALID");
    await deleteDeadLetters(database, mended);
    for (const { id, reason: before } of letters) {
      const index = step.indexOf(id);
      const { outcome, reason } = report.results[index] as EventResult;
      // A body that is no JSON keeps its first reason, which knew more, such as that it was cut.
      if (outcome !== "INVALID" || events[index]?.problem) continue;
      if (reason && reason !== before) await updateReason(database, id, reason);
    }
    results.push(...report.results);
  }
  return toReport(results);
}
