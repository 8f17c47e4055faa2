import type { Cursor } from "../availability/cursor.js";
import type { Filter } from "../availability/filter.js";
import { SCOPES } from "../availability/key.js";
import type { AvailabilityRecord } from "../availability/record.js";
import { checkLimit, LIMITS } from "../limits.js";
import type { Database } from "./database.js";
import { decodeRecord } from "./record-format.js";
import { selectRecords } from "./select-records.js";
import { join, sql } from "./sql.js";

export interface Snapshot {
  records: AvailabilityRecord[];
  /** The last change that the records reflect. */
  head: Cursor;
}

/** Reads the records and the log's head in one statement, so that they are of the same moment. */
export async function readSnapshot(database: Database, filter: Filter): Promise<Snapshot> {
  const limit = LIMITS.snapshotRecords + 1;
  const scopes = SCOPES.map(
    (scope) => sql`SELECT NULL, * FROM (${selectRecords({ scope, filter, limit })}) AS records`,
  );
  type Row = { position: bigint | null; key: string; record: string };
  // The head has the empty key, so it sorts first. Its token stands where a record would.
  const [head, ...rows] = (await database.query<Row>(sql`
    SELECT position, '' COLLATE "C" AS key, token AS record FROM log_bound WHERE name = 'head'
    UNION ALL ${join(scopes, " UNION ALL ")}
    ORDER BY key LIMIT ${limit + 1}`)) as [Row, ...Row[]];

  checkLimit("records in a snapshot", rows.length, LIMITS.snapshotRecords);
  return {
    records: rows.map(decodeRecord),
    head: { position: Number(head.position), token: head.record },
  };
}
