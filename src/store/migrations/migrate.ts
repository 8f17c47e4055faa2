import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import type { Logger } from "pino";
import { hasCode, messageOf, StartupError } from "../../base/errors.js";
import { packageFile } from "../../base/package-files.js";
import { type Migration, readMigrations } from "./migration-files.js";

/** Prisma Migrate's own lock and table, so that its CLI agrees with what is applied here. */
const PRISMA_MIGRATE_LOCK = 72707369;
const CREATE_HISTORY = `CREATE TABLE IF NOT EXISTS _prisma_migrations (
  id varchar(36) PRIMARY KEY,
  checksum varchar(64) NOT NULL,
  finished_at timestamptz,
  migration_name varchar(255) NOT NULL,
  logs text,
  rolled_back_at timestamptz,
  started_at timestamptz NOT NULL DEFAULT now(),
  applied_steps_count integer NOT NULL DEFAULT 0
)`;

/** A transaction that keeps no snapshot between statements, and ends if this process freezes. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '30s'`;
/** Those that a role may carry. Looked up, since the last is new in PostgreSQL 17. */
const TIMEOUTS = `pg_settings WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout')`;

/** Running replicas' queries queue behind a migration that waits for a table, so it soon gives way. */
const LOCK_TIMEOUT_MS = 200;
const RETRY_MS = 500;
const LOCK_NOT_AVAILABLE = "55P03";
/** Prisma's CLI queues for the lock while it holds a snapshot, which an index build waits for. */
const DEADLOCK = "40P01";
const INSUFFICIENT_PRIVILEGE = "42501";
const DUPLICATE_TABLE = "42P07";
const DUPLICATE_FUNCTION = "42723";

/**
 * Applies the pending migrations, each whole or not at all, while other replicas go on serving.
 * Behind a pooler, `client` must be in pipeline mode.
 */
export async function migrate(
  client: pg.Client,
  log?: Logger,
  folder = packageFile("prisma/migrations"),
): Promise<void> {
  const migrations = await readMigrations(folder);
  const logged = new Set<string>();
  let isNew: boolean | undefined;
  for (;;) {
    const pending = await findPending(client, migrations);
    const [next] = pending;
    if (!next) return;
    isNew ??= pending.length === migrations.length;
    // A new database's steps are all quick, so a line for each would only hide the start's address.
    const step = isNew ? undefined : next.name;
    const report = (message: string): void => {
      if (!logged.has(step + message)) log?.info({ migration: step }, message);
      logged.add(step + message);
    };
    try {
      const hadTurn = await tryWithLock(client, async () => {
        if (!(await findPending(client, migrations)).includes(next)) return;
        report("Migrating the database");
        await apply(client, next);
      });
      if (hadTurn) continue;
      report("Waiting for another replica to migrate the database");
    } catch (error) {
      if (!hasCode(error, LOCK_NOT_AVAILABLE) && !hasCode(error, DEADLOCK)) fail(next, error);
      report("The migration is waiting for another transaction to end");
    }
    await sleep(RETRY_MS);
  }
}

/** Only reads, so that a role without CREATE can start on a migrated database. */
async function findPending(client: pg.Client, migrations: Migration[]): Promise<Migration[]> {
  const history = await client.query(
    "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = '_prisma_migrations'",
  );
  if (history.rowCount === 0) return migrations;
  const { rows: applied } = await client.query<Pick<Migration, "name" | "checksum">>(
    `SELECT migration_name AS name, checksum FROM _prisma_migrations WHERE finished_at IS NOT NULL`,
  );
  for (const { name, checksum } of applied) {
    const known = migrations.find((migration) => migration.name === name);
    if (known?.checksum === checksum) continue;
    throw new StartupError(
      known
        ? `The database's migration ${name} differs from the one in this release.`
        : `The database has the migration ${name}, so it belongs to a newer release of ` +
            "Freshstock or to another program. Upgrade Freshstock, or use another database.",
    );
  }
  return migrations.filter(({ name }) => !applied.some((migration) => migration.name === name));
}

/**
 * Runs `work` in a transaction with the lock and no timeouts, or returns false if the lock is taken.
 * It does not queue for the lock: the waiting statement's snapshot would block an index build.
 *
 * The lock and settings are the session's, since a build runs outside any transaction. A pooler lends
 * a session only while a transaction is open, so one always is whenever the server awaits this client.
 */
async function tryWithLock(client: pg.Client, work: () => Promise<void>): Promise<boolean> {
  await client.query(BEGIN);
  const { rows } = await client.query(`SELECT pg_try_advisory_lock(${PRISMA_MIGRATE_LOCK}) AS got`);
  if (!rows[0].got) {
    await client.query("ROLLBACK");
    return false;
  }
  const release = `ROLLBACK; SELECT set_config(name, NULL, false) FROM ${TIMEOUTS};
    SELECT pg_advisory_unlock(${PRISMA_MIGRATE_LOCK})`;
  try {
    await client.query(`SELECT set_config(name, '0', false) FROM ${TIMEOUTS}`);
    await work();
  } catch (error) {
    // If the connection is lost, so is the lock, and the first error is the one that says why.
    await client.query(release).catch(() => {});
    throw error;
  }
  await client.query(`COMMIT AND CHAIN; ${release}`);
  return true;
}

async function apply(client: pg.Client, migration: Migration): Promise<void> {
  const { name, sql, checksum, concurrentIndex } = migration;
  await client.query(CREATE_HISTORY);
  if (concurrentIndex) await buildIndex(client, concurrentIndex, sql);
  else await client.query(`SET LOCAL lock_timeout = ${LOCK_TIMEOUT_MS}; ${sql}`);
  await client.query(
    `INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
     VALUES ($1, $2, $3, clock_timestamp(), 1)`,
    [randomUUID(), checksum, name],
  );
}

/** An interrupted start leaves the index invalid or, where the server carried on alone, finished. */
async function buildIndex(client: pg.Client, index: string, sql: string): Promise<void> {
  const { rows } = await client.query<{ valid: boolean }>(
    `SELECT indisvalid AS valid FROM pg_index
     WHERE indexrelid = to_regclass(quote_ident(current_schema()) || '.' || $1)`,
    [index],
  );
  if (rows[0]?.valid) return;
  if (rows[0]) await betweenTransactions(client, `DROP INDEX CONCURRENTLY ${index}`);
  await betweenTransactions(client, sql);
}

/**
 * Commits, runs `sql` and begins again. In a pipeline that is one write, which a pooler keeps on one
 * session. The COMMIT gets no Sync of its own: PgBouncer would take the session for idle during the
 * build and, if this process were killed, lend it to another client.
 */
async function betweenTransactions(client: pg.Client, sql: string): Promise<void> {
  if (!client.pipeline) {
    for (const statement of ["COMMIT", sql, BEGIN]) await client.query(statement);
    return;
  }
  const { connection } = client;
  connection.stream.cork();
  connection.parse({ name: "", text: "COMMIT", types: [] }, true);
  connection.bind({}, true);
  connection.execute({}, true);
  const extended = { text: sql, queryMode: "extended" };
  const results = [client.query(extended), client.query(BEGIN)];
  connection.stream.uncork();
  await Promise.all(results);
}

function fail({ name }: Migration, error: unknown): never {
  if (error instanceof StartupError) throw error;
  throw new StartupError(
    `Cannot apply the migration ${name}: ${messageOf(error)}.${adviceOn(error)}`,
  );
}

function adviceOn(error: unknown): string {
  if (hasCode(error, INSUFFICIENT_PRIVILEGE)) {
    return " Run freshstock migrate with a role that has CREATE on the schema and owns its tables.";
  }
  if (hasCode(error, DUPLICATE_TABLE) || hasCode(error, DUPLICATE_FUNCTION)) {
    return (
      " If an older backup was restored over this database, it is left over: drop it, and start" +
      " again. If it is another program's, give Freshstock a schema of its own."
    );
  }
  return "";
}
