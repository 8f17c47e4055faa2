import { Prisma } from "../generated/client.js";
import { type Sql, sql } from "../sql.js";
import type { Database } from "./database.js";

/** One segment of the write-ahead log. */
const WAL_BYTES_PER_VACUUM = 16 * 2 ** 20;
/** Less space than this is not worth freeing. */
const SMALL_TABLE_BYTES = 2 ** 20;
/** A rewrite takes time in proportion to the rows that remain. */
const MAX_ROWS_TO_REWRITE = 10_000;

/**
 * PGlite has no background workers: left alone, it would never reuse space, gather statistics or
 * shorten its write-ahead log. Other statements wait for this work, so it is done only when that
 * log has grown by another stretch, or most of a table has been pruned.
 */
export async function createMaintenance(database: Database): Promise<() => Promise<void>> {
  const stretch = async (): Promise<number | undefined> => {
    const [row] = await database.query<{ stretch: number }>(sql`
      SELECT div(pg_current_wal_insert_lsn() - '0/0', ${WAL_BYTES_PER_VACUUM}::int)::int AS stretch`);
    return row?.stretch;
  };
  let maintained = await stretch();
  return async () => {
    const pruned = await findMostlyPrunedTables(database);
    if (pruned.length === 0 && (await stretch()) === maintained) return;
    await database.query(sql`VACUUM (ANALYZE)`);
    for (const table of pruned) await rewriteIfSmall(database, table);
    // A checkpoint late in a 16 MB segment of the write-ahead log allocates the next one too.
    if (pruned.length > 0) await database.query(sql`SELECT pg_switch_wal()::text`);
    await database.query(sql`CHECKPOINT`);
    maintained = await stretch();
  };
}

async function findMostlyPrunedTables(database: Database): Promise<string[]> {
  const tablesWhere = async (condition: Sql): Promise<string[]> => {
    await database.query(sql`SELECT pg_stat_force_next_flush()::text`);
    const tables = await database.query<{ name: string }>(sql`
      SELECT relname::text AS name FROM pg_stat_user_tables
      WHERE relname IN ('change', 'dead_letter') AND ${condition}
        AND pg_total_relation_size(relid) > ${SMALL_TABLE_BYTES}`);
    return tables.map(({ name }) => name);
  };
  // The counts of rows do not survive a restart.
  for (const table of await tablesWhere(sql`last_analyze IS NULL`)) {
    await database.query(sql`ANALYZE ${Prisma.raw(table)}`);
  }
  return tablesWhere(sql`n_dead_tup > n_live_tup`);
}

/** A plain VACUUM gives back only the end of a file, and pruning empties its start. */
async function rewriteIfSmall(database: Database, table: string): Promise<void> {
  const small = await database.query(sql`
    SELECT true AS small FROM pg_class
    WHERE oid = ${table}::text::regclass AND reltuples <= ${MAX_ROWS_TO_REWRITE}`);
  if (small.length > 0) await database.query(sql`VACUUM FULL ${Prisma.raw(table)}`);
}
