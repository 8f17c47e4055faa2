import { problemOf } from "../domain/problem.js";
import { decodeJson, type RawEvent } from "../events/raw-event.js";
import { withoutConfluentPrefix } from "../events/wrappers.js";
import type { Database } from "../store/connection/database.js";
import {
  type DeadLetter,
  deleteDeadLetters,
  findDeadLetters,
  updateProblem,
} from "../store/source-state/dead-letters.js";
import type { Ingestor, PreparedEvent } from "./ingestor.js";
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
    const events = step.map((id) => {
      const letter = letters.find((candidate) => candidate.id === id);
      return letter ? eventOf(letter) : { problem: problemOf("there is no dead letter", ` ${id}`) };
    });
    const bytes = letters.reduce((sum, { body }) => sum + body.length, 0);
    const prepared = ingestor.prepare(events);
    const report = await ingestor.write({ source: "replay", events: prepared, bytes });
    const fixed = step.filter((_, index) => report.results[index]?.outcome !== "INVALID");
    await deleteDeadLetters(database, fixed);
    for (const { id, reason } of letters) {
      const index = step.indexOf(id);
      const event = prepared[index] as PreparedEvent;
      // A body that is no JSON keeps its first reason, which knew more, such as that it was cut.
      if (events[index]?.problem || !("rejection" in event)) continue;
      const { rejection } = event;
      if (rejection.outcome === "INVALID" && rejection.reason !== reason) {
        await updateProblem(database, id, rejection);
      }
    }
    for (const [index, result] of report.results.entries()) {
      const found = letters.some(({ id }) => id === step[index]);
      results.push(found ? result : { ...result, code: "NO_SUCH_LETTER" });
    }
  }
  return toReport(results);
}

function eventOf({ replayable, reason, body, tenantId }: DeadLetter): RawEvent {
  if (!replayable) {
    return {
      problem: problemOf("its body was not kept whole, so it cannot be replayed", `: ${reason}`),
    };
  }
  // An earlier release kept the tenant as it was spelled.
  return { ...decodeJson(withoutConfluentPrefix(body)), tenantId: tenantId?.normalize() };
}
