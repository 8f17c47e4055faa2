import { randomUUID } from "node:crypto";
import { GraphQLError, type GraphQLFormattedError } from "graphql";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { type ErrorCode, ServiceError } from "../../base/errors.js";

export interface PublicError extends GraphQLFormattedError {
  extensions: { code: ErrorCode | "INTERNAL_SERVER_ERROR"; limit?: string; errorId?: string };
}

/** `formatError`, with its log, that also counts each error. */
export type ErrorFormatter = (error: unknown) => PublicError;

/** GraphQL repeats a bad variable in its message, however large it is. */
const MAX_MESSAGE = 2_000;

const recentOutages = new LRUCache<string, true>({ max: 10, ttl: 10_000 });

/** What a caller may see of an error, on any route. An internal one is logged, and masked. */
export function formatError(error: unknown, log: Logger): PublicError {
  let cause = error;
  while (cause instanceof GraphQLError && cause.originalError) cause = cause.originalError;
  const where =
    error instanceof GraphQLError ? { locations: error.locations, path: error.path } : {};

  if (cause instanceof ServiceError || cause instanceof GraphQLError) {
    if (cause instanceof ServiceError && cause.cause) logOutage(cause, log);
    const { code, limit } =
      cause instanceof ServiceError ? cause : { code: "BAD_USER_INPUT" as const };
    const extensions = limit ? { code, limit } : { code };
    return { message: shorten((error as Error).message), ...where, extensions };
  }
  const errorId = randomUUID();
  log.error({ err: cause, errorId }, "Internal error");
  return {
    message: `Internal error. The service's log has it as ${errorId}.`,
    ...where,
    extensions: { code: "INTERNAL_SERVER_ERROR", errorId },
  };
}

/** An outage fails every request, and is worth one line now and then. */
function logOutage({ message, cause }: Error, log: Logger): void {
  if (recentOutages.has(message)) return;
  recentOutages.set(message, true);
  log.warn({ err: cause }, message);
}

function shorten(message: string): string {
  const half = MAX_MESSAGE / 2;
  if (message.length <= MAX_MESSAGE) return message;
  return `${message.slice(0, half)}…${message.slice(-half)}`;
}
