import type { FastifyError } from "fastify";
import type { ErrorFormatter, PublicError } from "../api/operations/format-error.js";
import { ServiceError } from "../base/errors.js";
import { RateLimited } from "../overload/allowances.js";

export interface ErrorReply {
  status: number;
  headers: Record<string, string>;
  body: { errors: PublicError[] };
}

const STATUS_OF_CODE: Record<PublicError["extensions"]["code"], number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  CURSOR_EXPIRED: 410,
  LIMIT_EXCEEDED: 413,
  INTERNAL_SERVER_ERROR: 500,
  UNAVAILABLE: 503,
};

/** The HTTP answer to an error. Every route uses GraphQL's shape for it. */
export function errorReply(error: unknown, formatError: ErrorFormatter): ErrorReply {
  // Fastify's own refusals are the caller's fault, and bring their status.
  const { statusCode = 500, message } = error as FastifyError;
  const refusal =
    statusCode < 500 &&
    new ServiceError(statusCode === 413 ? "LIMIT_EXCEEDED" : "BAD_USER_INPUT", message);

  const formatted = formatError(refusal || error);
  const body = { errors: [formatted] };
  if (error instanceof RateLimited) {
    return { status: 429, headers: { "retry-after": String(error.retryAfterSeconds) }, body };
  }
  const status = refusal ? statusCode : STATUS_OF_CODE[formatted.extensions.code];
  if (status === 401) return { status, headers: { "www-authenticate": "Bearer" }, body };
  return { status, headers: status === 503 ? { "retry-after": "1" } : {}, body };
}

export function notFound(what: string): Error {
  return Object.assign(new Error(`There is no such ${what}.`), { statusCode: 404 });
}
