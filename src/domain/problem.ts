/** Why an event is INVALID, as told by the code that finds it. */
export interface Problem {
  /** For people. It may quote the input. */
  reason: string;
  /**
   * The code of the fault: the field and the rule that it broke, without the value. Dead letters are
   * stored and filtered by it, so its text must not change.
   */
  cause: string;
  /** The event's body is a sample of what arrived, or none of it. */
  truncated?: boolean;
}

/** `detail` is what differs between events with one fault. */
export function problemOf(cause: string, detail = ""): Problem {
  return { reason: cause + detail, cause };
}

/** The same problem, as one of the file, message or field that `prefix` names. */
export function prefixed(prefix: string, { reason, cause }: Problem): Problem {
  return { reason: `${prefix} ${reason}`, cause: `${prefix} ${cause}` };
}
