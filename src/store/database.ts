import { PrismaPg } from "@prisma/adapter-pg";
import type pg from "pg";
import { endStalledWriters } from "./end-stalled-writers.js";
import { isConflict, isStatementTimeout, rethrowAsServiceError } from "./failures.js";
import { type Prisma, PrismaClient } from "./generated/client.js";

export type Transaction = Prisma.TransactionClient;

export interface DatabaseOptions {
  schema: string;
  /** The longest that one statement or transaction may take. */
  timeoutMs: number;
  /** Off behind a pooler, which may run each statement on another server connection. */
  preparedStatements: boolean;
}

const CONFLICT_ATTEMPTS = 5;

/** Prisma over one pool. A failure that is worth a retry leaves it as UNAVAILABLE. */
export class Database {
  private readonly prisma: PrismaClient;
  private readonly transactionSettings: string;

  constructor(
    pool: pg.Pool,
    private readonly options: DatabaseOptions,
  ) {
    const statementNameGenerator = options.preparedStatements ? statementNamer() : undefined;
    const adapter = new PrismaPg(pool, { schema: options.schema, statementNameGenerator });
    // Any other format captures a stack trace on every call.
    this.prisma = new PrismaClient({ adapter, errorFormat: "minimal" });
    this.transactionSettings = transactionSettings(options.timeoutMs);
  }

  use<T>(work: (prisma: PrismaClient) => Promise<T>): Promise<T> {
    return work(this.prisma).catch(rethrowAsServiceError);
  }

  query<Row>(sql: Prisma.Sql): Promise<Row[]> {
    return this.use((prisma) => prisma.$queryRaw<Row[]>(sql));
  }

  /** `work` may run again, and must not catch SQL errors: Prisma would report a rollback as done. */
  async transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    // The pool's own limits come first, since Prisma's would leave a stuck connection in use.
    const never = this.options.timeoutMs * 3;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.prisma.$transaction(
          async (transaction) => {
            await transaction.$executeRawUnsafe(this.transactionSettings);
            return work(transaction);
          },
          { maxWait: never, timeout: never },
        );
      } catch (error) {
        if (isStatementTimeout(error)) {
          // If this fails too, the next writer to time out tries again.
          await endStalledWriters(this.prisma, this.options.timeoutMs * 0.75).catch(() => {});
        }
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) rethrowAsServiceError(error);
      }
    }
  }

  close(): Promise<void> {
    return this.prisma.$disconnect();
  }
}

/**
 * Set for each transaction, so that they hold behind PgBouncer too. The server ends a frozen
 * replica's transaction, idle or stuck on a reply, well before those waiting on it give up.
 * Each statement is planned once, on indexes, so a plan made for an empty table stays good.
 */
function transactionSettings(timeoutMs: number): string {
  const quarter = Math.ceil(timeoutMs / 4);
  return `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = ${quarter};
    SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL enable_seqscan = off;
    SET LOCAL tcp_user_timeout = ${quarter};
    SET LOCAL statement_timeout = ${quarter * 3}`;
}

/** Names statements so that each connection plans them once. An empty name prepares nothing. */
function statementNamer(): (query: { sql: string; args: unknown[] }) => string {
  const names = new Map<string, string>();
  return ({ sql, args }) => {
    // Prisma writes a parameter for each list item, so long statements come in endless variety.
    if (args.length === 0 || args.length > 20) return "";
    if (!names.has(sql)) names.set(sql, `freshstock_${names.size}`);
    return names.get(sql) ?? "";
  };
}
