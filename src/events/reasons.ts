/**
 * What the reason for an INVALID event says besides itself. Both are read from its text, so they
 * hold for the dead letters of earlier releases too.
 */
import { KiB, LIMITS } from "../base/limits.js";

/** The parts of a reason that differ between events with one fault, and what stands for each. */
const PARTICULARS: [RegExp, string][] = [
  // First, since the value that follows may hold anything.
  [/, but (is|holds) .*/s, ""],
  [/(not valid JSON|not UTF-8 text): (?!it ends inside|the rest of this line).*/s, "$1"],
  [/\[\d+\]/g, "[]"],
  [/no further in the future than .*/, "no further in the future than the clock allows"],
  [/^type must be one of .*/, "type must be one of the known types"],
  [/ after byte \d+/, ""],
];

/** The field and the rule that it broke, without the value. */
export function causeOf(reason: string): string {
  return PARTICULARS.reduce((cause, [part, general]) => cause.replace(part, general), reason);
}

const ONLY_A_SAMPLE = /^the event is larger than the limit|is passed over$/;
const NO_BODY = /read no further$|events may be missing$/;
const FILE_HEAD_BYTES = 4 * KiB;

/** Whether a dead letter's body is all that arrived. */
export function isKeptWhole(reason: string, bodyBytes: number): boolean {
  const cause = causeOf(reason);
  if (cause.startsWith("the file holds no events")) return bodyBytes < FILE_HEAD_BYTES;
  return bodyBytes < LIMITS.eventBytes && !ONLY_A_SAMPLE.test(cause) && !NO_BODY.test(cause);
}
