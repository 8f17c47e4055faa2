import { messageOf, ServiceError } from "../../base/errors.js";

export const DISK_FULL = "53100";

/** SQLSTATEs, and classes of them, that speak of the server's state and not of the statement. */
const TRANSIENT_STATES = [
  "08", // connection exception
  "25006", // read-only: a standby, during a failover
  "25P03", // idle in transaction for too long
  "25P04", // transaction timeout
  "28", // credentials refused, as while they rotate
  "3D000", // no such database, as during a restore
  "40", // deadlock or serialisation failure
  "42P01", // no such table, as during a restore
  "53", // out of disk, memory or connections
  "55000", // the database is not accepting connections
  "55P03", // lock timeout
  "57", // statement timeout, shutdown or start-up
  "58", // I/O error
];

/** Prisma's and Node's codes for a connection that failed or a transaction that ran out of time. */
const TRANSIENT_CODES = /^(P10\d\d|P2024|P2028|P2034|P2037|E[A-Z]+(_AGAIN)?)$/;
const TRANSIENT_KINDS =
  /^(DatabaseNotReachable|ConnectionClosed|SocketTimeout|TlsConnectionError)$/;
/** `pg` gives these no code. */
const TRANSIENT_MESSAGES =
  /Connection terminated|not queryable|timeout exceeded|timeout expired|after calling end/;

interface DriverFailure {
  kind?: string;
  originalCode?: string;
  originalMessage?: string;
  /** Why TLS failed. */
  reason?: string;
}

interface Failure {
  code?: string;
  cause?: DriverFailure;
  meta?: { driverAdapterError?: { cause?: DriverFailure } };
}

/** Prisma wraps the driver's error in a query, and passes it on bare from BEGIN and COMMIT. */
function driverFailure(error: unknown): DriverFailure {
  const failure = error as Failure;
  return failure.meta?.driverAdapterError?.cause ?? failure.cause ?? {};
}

/** The transaction lost to another one, and nothing of it was committed. */
export function isConflict(error: unknown): boolean {
  return driverFailure(error).kind === "TransactionWriteConflict";
}

/** The statement ran out of time, most likely waiting for a lock. */
export function isStatementTimeout(error: unknown): boolean {
  return driverFailure(error).originalCode === "57014";
}

function isTransient(error: unknown): boolean {
  const { kind = "", originalCode } = driverFailure(error);
  if (originalCode) return TRANSIENT_STATES.some((state) => originalCode.startsWith(state));
  return (
    TRANSIENT_KINDS.test(kind) ||
    TRANSIENT_CODES.test((error as Failure).code ?? "") ||
    TRANSIENT_MESSAGES.test(messageOf(error))
  );
}

/** Prisma rewords the driver's error, at times down to one word or to nothing. */
function realCause(error: unknown): unknown {
  const { originalCode, originalMessage, reason } = driverFailure(error);
  if (originalMessage) return new Error(`${originalMessage} [SQLSTATE ${originalCode}]`);
  if (reason) return new Error(reason);
  const { code = "" } = error as Failure;
  return code.startsWith("E")
    ? new Error(`The connection failed with ${code}`, { cause: error })
    : error;
}

export function rethrowAsServiceError(error: unknown): never {
  if (error instanceof ServiceError || !isTransient(error)) throw error;
  const diskFull = driverFailure(error).originalCode === DISK_FULL;
  const problem = diskFull ? "The database's disk is full." : "The database is unavailable.";
  throw new ServiceError("UNAVAILABLE", `${problem} It is safe to retry.`, {
    cause: realCause(error),
  });
}
