import { LIMITS, limitExceeded } from "../../base/limits.js";
import type { Cursor } from "../../domain/cursor.js";
import type { Filter } from "../../domain/filter.js";
import { SCOPES } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import { join, type Sql, sql, withinBytes } from "../sql.js";
import { type RecordRow, storedBytes } from "./record-format.js";
import { BY_KEY, isScan, readInLane, selectMatches } from "./select-records.js";

export interface Snapshot {
  rows: RecordRow[];
  /** The last change that the records reflect. */
  head: Cursor;
}

/**
 * Reads the records and the log's head in one statement, so that they are of the same moment.
 * Null where the records come to `maxBytes`.
 */
export async function readSnapshot(
  lanes: Lanes,
  filter: Filter,
  maxBytes: number,
): Promise<Snapshot | null> {
  const limit = LIMITS.snapshotRecords + 1;
  const statement = (asScan: boolean): Sql => {
    const scopes = SCOPES.map((scope) => sql`(${selectMatches({ scope, filter, limit }, asScan)})`);
    const records = sql`${join(scopes, " UNION ALL ")} ORDER BY key LIMIT ${limit}`;
    // The head has the empty key, so it sorts first. Its token stands where a record would.
    return sql`
      SELECT position, '' COLLATE "C" AS key, token AS record FROM log_bound WHERE name = 'head'
      UNION ALL SELECT NULL, * FROM (${withinBytes(records, BY_KEY, maxBytes)}) AS records
      ORDER BY key`;
  };
  const scans = SCOPES.some((scope) => isScan(scope, filter));
  type Row = RecordRow & { position: bigint | null };
  const [head, ...rows] = (await readInLane<Row>(lanes, scans, statement)) as [Row, ...Row[]];

  if (rows.length > LIMITS.snapshotRecords) {
    throw limitExceeded("records in a snapshot", LIMITS.snapshotRecords, "snapshot");
  }
  if (storedBytes(rows) >= maxBytes) return null;
  return { rows, head: { position: Number(head.position), token: head.record } };
}
