import type { Cursor } from "../../domain/cursor.js";
import type { Queryable } from "../connection/lanes.js";
import { CHANGE_COLUMNS, type ChangeRow } from "../log/read-changes.js";
import { raw, sql } from "../sql.js";

interface StoredCursor {
  position: bigint;
  token: string;
}

/** The changes of one earlier message, less those that have been pruned since. */
export async function readChangesAt(
  database: Queryable,
  positions: number[],
): Promise<ChangeRow[]> {
  const rows = await database.query<StoredCursor & Omit<ChangeRow, "cursor">>(sql`
    SELECT ${raw(CHANGE_COLUMNS)}
    FROM change WHERE position = ANY(${positions}::bigint[]) ORDER BY position`);
  return rows.map(({ position, token, ...row }) => ({
    ...row,
    cursor: { position: Number(position), token },
  }));
}

/** The oldest cursor that has not expired. */
export async function readFloor(database: Queryable): Promise<Cursor> {
  const [{ position, token }] = (await database.query(
    sql`SELECT position, token FROM log_bound WHERE name = 'floor'`,
  )) as [StoredCursor];
  return { position: Number(position), token };
}
