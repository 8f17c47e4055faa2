import type { FigureFilter } from "../../domain/filter.js";
import { fromSortable, type Timestamp } from "../../domain/timestamp.js";
import type { Queryable } from "../connection/lanes.js";
import { keyRange, NOT_RETIRED, oneOf, recordConditions, TENANT } from "../filter-sql.js";
import { allOf, sql } from "../sql.js";
import { nextTurnover } from "./figure-columns.js";
import type { RecordQuery } from "./select-records.js";

export interface TurnoverQuery extends Pick<RecordQuery, "scope" | "filter" | "after"> {
  figure: FigureFilter;
  /** An encoded key, included. */
  last?: string;
}

/** When the clock next makes a record between two keys start or cease to match `figure`. */
export async function findTurnover(
  database: Queryable,
  { scope, filter, figure, after = "", last }: TurnoverQuery,
): Promise<Timestamp | null> {
  const ranges = filter.productIds
    ? [...filter.productIds].map((productId) => keyRange(scope, productId))
    : [keyRange(scope)];
  const where = [
    sql`key > greatest(low COLLATE "C", ${after}) AND key < high`,
    ...(last === undefined ? [] : [sql`key <= ${last}`]),
    ...oneOf(sql`location`, filter.locations[scope]),
    // The tenant index has only such rows.
    ...(filter.tenantId ? [sql`${TENANT} <> ''`] : []),
    NOT_RETIRED,
    ...recordConditions({ ...filter, figure: undefined }),
  ];
  const [row] = await database.query<{ time: string | null }>(sql`
    SELECT to_char(min(time), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS time
    FROM unnest(${ranges.map(({ from }) => from)}::text[], ${ranges.map(({ to }) => to)}::text[])
      AS wanted (low, high),
      LATERAL (SELECT min(${nextTurnover(figure)}) AS time FROM availability WHERE ${allOf(where)}) AS found`);
  return row?.time ? fromSortable(row.time) : null;
}
