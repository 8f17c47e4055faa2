import { hash, randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type pg from "pg";
import { StartupError } from "../errors.js";
import { packageFile } from "../package-files.js";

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

interface Migration {
  name: string;
  sql: string;
  checksum: string;
}

/** Applies the pending migrations, all or none. Replicas that start together take turns. */
export async function migrate(client: pg.ClientBase): Promise<void> {
  const migrations = await readMigrations();
  await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SELECT pg_advisory_xact_lock(${PRISMA_MIGRATE_LOCK});
    ${CREATE_HISTORY}`);
  const { rows: applied } = await client.query<Omit<Migration, "sql">>(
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
  for (const { name, sql, checksum } of migrations) {
    if (applied.some((migration) => migration.name === name)) continue;
    await client.query(sql);
    await client.query(
      `INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
       VALUES ($1, $2, $3, clock_timestamp(), 1)`,
      [randomUUID(), checksum, name],
    );
  }
  await client.query("COMMIT");
}

async function readMigrations(): Promise<Migration[]> {
  const folder = packageFile("prisma/migrations");
  const names = (await readdir(folder)).filter((name) => /^\d+_/.test(name)).sort();
  return Promise.all(
    names.map(async (name) => {
      const sql = await readFile(join(folder, name, "migration.sql"), "utf8");
      return { name, sql, checksum: hash("sha256", sql) };
    }),
  );
}
