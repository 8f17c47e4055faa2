import pRetry, { type Options } from "p-retry";
import type pg from "pg";
import { type Prisma, PrismaClient } from "../generated/client.js";
import { DriverAdapter } from "./driver-adapter.js";
import { isConflict, isStatementTimeout, rethrowAsServiceError } from "./failures.js";
import { queryWithTickets } from "./long-parameters.js";
import { writeSettings } from "./write-settings.js";

export type Transaction = Prisma.TransactionClient;

export interface DatabaseOptions {
  schema: string;
  /** The longest that one statement or transaction may take. */
  timeoutMs: number;
  /** Off behind a pooler, which may run each statement on another server connection. */
  preparedStatements: boolean;
  /** Whether the pool's connections come with the write settings, which saves a round trip. */
  hasWriteSettings?: boolean;
}

const ON_CONFLICT: Options = {
  retries: 4,
  minTimeout: 0,
  shouldRetry: ({ error }) => isConflict(error),
};

/** Prisma over one pool. A failure that is worth a retry leaves it as UNAVAILABLE. */
export class Database {
  private readonly prisma: PrismaClient;

  constructor(
    pool: pg.Pool,
    private readonly options: DatabaseOptions,
  ) {
    const statementNameGenerator = options.preparedStatements ? statementNamer() : undefined;
    const adapter = new DriverAdapter(pool, { schema: options.schema, statementNameGenerator });
    // Any other format captures a stack trace on every call.
    this.prisma = new PrismaClient({ adapter, errorFormat: "minimal" });
  }

  use<T>(work: (prisma: PrismaClient) => Promise<T>): Promise<T> {
    return work(this.prisma).catch(rethrowAsServiceError);
  }

  query<Row>(sql: Prisma.Sql): Promise<Row[]> {
    return this.use((prisma) => queryWithTickets<Row[]>(prisma, sql));
  }

  /** Runs several reads that all see the database as of one moment. */
  snapshot<T>(work: (snapshot: Pick<Database, "query">) => Promise<T>): Promise<T> {
    const never = this.options.timeoutMs * 3;
    return this.use((prisma) =>
      prisma.$transaction(
        (transaction) => work({ query: (sql) => queryWithTickets(transaction, sql) }),
        { isolationLevel: "RepeatableRead", maxWait: never, timeout: never },
      ),
    );
  }

  /** `work` may run again, and must not catch SQL errors: Prisma would report a rollback as done. */
  async transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const { timeoutMs, hasWriteSettings } = this.options;
    // The pool's own limits come first, since Prisma's would leave a stuck connection in use.
    const never = timeoutMs * 3;
    const attempt = (): Promise<T> =>
      this.prisma.$transaction(
        async (transaction) => {
          if (!hasWriteSettings)
            await transaction.$executeRawUnsafe(writeSettings("LOCAL", timeoutMs));
          return work(transaction);
        },
        { maxWait: never, timeout: never },
      );
    try {
      return await pRetry(attempt, ON_CONFLICT);
    } catch (error) {
      if (isStatementTimeout(error)) {
        // If this fails too, the next writer to time out tries again.
        await endStalledWriters(this.prisma, timeoutMs * 0.75).catch(() => {});
      }
      rethrowAsServiceError(error);
    }
  }

  close(): Promise<void> {
    return this.prisma.$disconnect();
  }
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

/**
 * Ends the transactions of replicas that froze, or lost their network, part-way through sending a
 * statement. No timeout of the server's applies while it waits for the rest, so their locks would
 * stay for hours. Only this service's own sessions are touched, and only past their time limit.
 */
async function endStalledWriters(prisma: PrismaClient, limitMs: number): Promise<void> {
  await prisma.$executeRaw`
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
      AND application_name = current_setting('application_name')
      AND backend_xid IS NOT NULL AND state = 'active' AND wait_event_type = 'Client'
      AND query_start < now() - ${limitMs}::float8 * interval '1 millisecond'`;
}
