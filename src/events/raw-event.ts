import { messageOf, printable } from "../base/errors.js";
import { type Problem, problemOf } from "../domain/problem.js";
import { parseJson } from "./long-integers.js";

/** One event as it arrived: a JSON value, or bytes that are not one. */
export interface RawEvent {
  value?: unknown;
  /** Why there is no value. */
  problem?: Problem;
  /** What a dead letter keeps, where that is not just the value as JSON. */
  body?: Uint8Array;
  /** The tenant that its sender is bound to. */
  tenantId?: string;
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function decodeJson(body: Uint8Array): RawEvent & { body: Uint8Array } {
  try {
    return { value: parseJson(utf8.decode(body)), body };
  } catch (error) {
    const cause = error instanceof SyntaxError ? "not valid JSON" : "not UTF-8 text";
    return { problem: problemOf(cause, `: ${printable(messageOf(error))}`), body };
  }
}
