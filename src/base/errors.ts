export const ERROR_CODES = [
  "BAD_USER_INPUT",
  "UNAUTHENTICATED",
  "FORBIDDEN",
  "LIMIT_EXCEEDED",
  "CURSOR_EXPIRED",
  "UNAVAILABLE",
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

/** An error that callers are meant to see. Any other kind is logged and masked. */
export class ServiceError extends Error {
  /** Which limit was exceeded, where a caller can do something different about it. */
  readonly limit?: "snapshot";

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions & Pick<ServiceError, "limit">,
  ) {
    super(message, options);
    this.limit = options?.limit;
  }
}

/** UNAVAILABLE for a read that ran out of time. Only its caller can say if it is worth a retry. */
export class TimedOut extends ServiceError {
  constructor(message: string, options?: ErrorOptions) {
    super("UNAVAILABLE", message, options);
  }
}

/** A reason that a command cannot start, which its user reads as one line. */
export class StartupError extends Error {}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** An error's message and those of its causes. It is for operators: callers get only `message`. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause instanceof Error ? messageOf(error.cause) : "";
  return error.message.includes(cause) ? error.message : `${error.message} (${cause})`;
}

/** Spells out control characters, so that users' text cannot steer a terminal or break a row. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Shows a user's value inside a message: short, quoted and on one line. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return "an array";
  if (typeof value === "object" && value !== null) return "an object";
  if (typeof value !== "string") return String(value);
  return printable(JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value));
}
