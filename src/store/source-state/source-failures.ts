import type { Database } from "../connection/database.js";
import { NOW, sql } from "../sql.js";

/** Replaces one replica's errors, by source. They lapse after `forMs`, in case it dies. */
export async function saveSourceFailures(
  database: Database,
  replica: string,
  errors: ReadonlyMap<string, string>,
  forMs: number,
): Promise<void> {
  const sources = [...errors.keys()];
  await database.query(sql`
    INSERT INTO source_failure (source, replica, error, expires_at)
    SELECT source, ${replica}, error, ${NOW} + make_interval(secs => ${forMs / 1000})
    FROM unnest(${sources}::text[], ${[...errors.values()]}::text[]) AS failing (source, error)
    ON CONFLICT (source, replica) DO UPDATE
      SET error = excluded.error, expires_at = excluded.expires_at`);
  await database.query(sql`
    DELETE FROM source_failure WHERE (source, replica) IN (
      SELECT source, replica FROM source_failure
      WHERE expires_at <= ${NOW} OR (replica = ${replica} AND source <> ALL(${sources}::text[]))
      FOR UPDATE SKIP LOCKED
    )`);
}

/** An error for each source that fails on any running replica. */
export async function readSourceFailures(database: Database): Promise<Map<string, string>> {
  const rows = await database.query<{ source: string; error: string }>(sql`
    SELECT source, min(error) AS error FROM source_failure
    WHERE expires_at > ${NOW} GROUP BY source`);
  return new Map(rows.map(({ source, error }) => [source, error]));
}
