import type { Database } from "./database.js";
import { NOW, type Sql, sql } from "./sql.js";

/** One version of one file of one source. */
export interface FileVersion {
  source: string;
  key: string;
  version: string;
}

/** Which of a source's files are done, as a map from key to version. */
export async function findDoneFiles(
  database: Database,
  source: string,
  files: Omit<FileVersion, "source">[],
): Promise<Map<string, string>> {
  // A look-up for each file: a join's plan may read the whole source's rows for every page.
  const rows = await database.query<FileVersion>(sql`
    SELECT key, version
    FROM unnest(${files.map(({ key }) => key)}::text[], ${files.map(({ version }) => version)}::text[])
      AS listed (key, version)
    WHERE (SELECT done FROM source_file
      WHERE (source, key, version) = (${source}, listed.key, listed.version))`);
  return new Map(rows.map(({ key, version }) => [key, version]));
}

/** Takes a file for a while, unless it is done or another replica's lease still runs. */
export async function leaseFile(
  database: Database,
  file: FileVersion,
  ms: number,
): Promise<boolean> {
  const rows = await database.query(sql`
    INSERT INTO source_file (source, key, version, done, leased_until)
    VALUES (${file.source}, ${file.key}, ${file.version}, false, ${fromNow(ms)})
    ON CONFLICT (source, key, version) DO UPDATE SET leased_until = excluded.leased_until
    WHERE NOT source_file.done AND source_file.leased_until <= ${NOW}
    RETURNING true AS leased`);
  return rows.length > 0;
}

export async function renewLease(database: Database, file: FileVersion, ms: number): Promise<void> {
  await database.query(sql`
    UPDATE source_file SET leased_until = ${fromNow(ms)}
    WHERE (source, key, version) = (${file.source}, ${file.key}, ${file.version}) AND NOT done`);
}

/** Lets another replica take a file that this one did not finish. */
export async function releaseLease(database: Database, file: FileVersion): Promise<void> {
  await database.use((prisma) => prisma.sourceFile.deleteMany({ where: { ...file, done: false } }));
}

export async function markFileDone(database: Database, file: FileVersion): Promise<void> {
  await database.query(sql`
    INSERT INTO source_file (source, key, version, done)
    VALUES (${file.source}, ${file.key}, ${file.version}, true)
    ON CONFLICT (source, key, version) DO UPDATE SET done = true, leased_until = NULL`);
}

export async function forgetFile(database: Database, file: FileVersion): Promise<void> {
  await database.use((prisma) => prisma.sourceFile.deleteMany({ where: file }));
}

function fromNow(ms: number): Sql {
  return sql`${NOW} + make_interval(secs => ${ms / 1000})`;
}
