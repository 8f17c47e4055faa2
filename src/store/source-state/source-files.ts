import type { Database } from "../connection/database.js";
import { NOW, type Sql, sql } from "../sql.js";

/** One version of one file of one source. */
export interface FileVersion {
  source: string;
  key: string;
  version: string;
}

type SourceFile = Omit<FileVersion, "source">;

export interface FileRecord extends SourceFile {
  /** Null where the row has no lease or expiry. */
  expired: boolean | null;
}

/** Rows in one statement, so that none holds up the embedded database. */
const STEP = 1_000;

export async function listFileRecords(database: Database, source: string): Promise<FileRecord[]> {
  const records: FileRecord[] = [];
  for (;;) {
    const { key = "", version = "" } = records.at(-1) ?? {};
    const page = await database.query<FileRecord>(sql`
      SELECT key, version, leased_until <= ${NOW} AS expired FROM source_file
      WHERE source = ${source} AND (source, key, version) > (${source}, ${key}, ${version})
      ORDER BY source, key, version LIMIT ${STEP}`);
    records.push(...page);
    if (page.length < STEP) return records;
  }
}

/** Which of a source's files are done, as a map from key to version. */
export async function findDoneFiles(
  database: Database,
  source: string,
  files: SourceFile[],
): Promise<Map<string, string>> {
  // A look-up for each file: a join's plan may read the whole source's rows for every page.
  const rows = await database.query<FileVersion>(sql`
    SELECT key, version FROM ${tableOf(files)}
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

export function markFilesDone(
  database: Database,
  source: string,
  files: SourceFile[],
): Promise<void> {
  return inChunks(
    database,
    files,
    (listed) => sql`
    INSERT INTO source_file (source, key, version, done)
    SELECT ${source}, key, version, true FROM ${listed}
    ON CONFLICT (source, key, version) DO UPDATE SET done = true, leased_until = NULL`,
  );
}

export function forgetFiles(
  database: Database,
  source: string,
  files: SourceFile[],
): Promise<void> {
  return inChunks(
    database,
    files,
    (listed) => sql`
    DELETE FROM source_file WHERE ${isAmong(source, listed)}`,
  );
}

/** Says when the rows of done files may be dropped: after `ms`, or never. */
export function setRecordsExpiry(
  database: Database,
  source: string,
  files: SourceFile[],
  ms: number | null,
): Promise<void> {
  return inChunks(
    database,
    files,
    (listed) => sql`
    UPDATE source_file SET leased_until = ${ms === null ? sql`NULL` : fromNow(ms)}
    WHERE ${isAmong(source, listed)}`,
  );
}

async function inChunks(
  database: Database,
  files: SourceFile[],
  statement: (listed: Sql) => Sql,
): Promise<void> {
  for (let at = 0; at < files.length; at += STEP) {
    await database.query(statement(tableOf(files.slice(at, at + STEP))));
  }
}

function tableOf(files: SourceFile[]): Sql {
  const [keys, versions] = [files.map(({ key }) => key), files.map(({ version }) => version)];
  return sql`unnest(${keys}::text[], ${versions}::text[]) AS listed (key, version)`;
}

/** A look-up for each file, as in findDoneFiles. */
function isAmong(source: string, listed: Sql): Sql {
  return sql`ctid = ANY(ARRAY(
    SELECT (SELECT ctid FROM source_file
      WHERE (source, key, version) = (${source}, listed.key, listed.version))
    FROM ${listed}))`;
}

function fromNow(ms: number): Sql {
  return sql`${NOW} + make_interval(secs => ${ms / 1000})`;
}
