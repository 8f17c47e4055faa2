import type { Change, FeedItem, Transition } from "../../domain/change.js";
import { type Cursor, cursorExpired } from "../../domain/cursor.js";
import type { Figure } from "../../domain/figure.js";
import type { ChangeFilter } from "../../domain/filter.js";
import type { Timestamp } from "../../domain/timestamp.js";
import type { Database } from "../connection/database.js";
import type { Queryable } from "../connection/lanes.js";
import { besidesTenant, changeConditions, oneOf, TENANT, tenantRange } from "../filter-sql.js";
import {
  CHANGE_QUANTITY,
  decodeRecord,
  type RecordRow,
  storedBytes,
} from "../records/record-format.js";
import { allOf, type Sql, sql, withinBytes } from "../sql.js";
import { isPruned, positionBefore, timeExpired } from "./find-position.js";

export interface ChangeQuery {
  filter: ChangeFilter;
  /** Where to go on from, in the direction of reading. Otherwise the log's end. */
  after?: Cursor;
  newestFirst?: boolean;
  /** Times of commit: `since` is included, and `until` is not. */
  since?: Timestamp;
  until?: Timestamp;
  first: number;
  /** The page ends with the change that brings it to this size. */
  maxBytes: number;
}

/** A FeedItem whose record is still as it is stored. */
export interface FeedRow extends RecordRow {
  cursor: Cursor | null;
  figure?: Figure;
  previous: number | null;
  transition: Transition | null;
}

export interface ChangeRow extends FeedRow {
  cursor: Cursor;
  figure: Figure;
}

export interface ChangePage {
  rows: ChangeRow[];
  /** The last position scanned, whether or not it matched. */
  end: Cursor;
  hasNextPage: boolean;
  head: Cursor;
}

/** What a ChangeRow is made of. */
export const CHANGE_COLUMNS = `position, token, key, record,
  CASE WHEN known IS NOT false THEN ${CHANGE_QUANTITY.sql} END AS figure,
  previous_sellable_quantity AS previous, transition`;

/** How many log rows one statement may look at, so that a rare match cannot make it slow. */
const MAX_ROWS_SCANNED = 100_000;

interface Row extends RecordRow {
  kind: "head" | "floor" | "after" | "edge" | "more" | "pruned" | "change";
  position: bigint;
  token: string;
  figure: Figure;
  previous: number | null;
  transition: Transition | null;
}

/** The one reader of the log: for `changes`, for the tail, and for subscribers that catch up. */
export async function readChanges(database: Queryable, query: ChangeQuery): Promise<ChangePage> {
  const rows = await database.query<Row>(selectPage(query));
  const mark = (kind: Row["kind"]): Cursor | undefined => {
    const row = rows.find((candidate) => candidate.kind === kind);
    return row && cursorOf(row);
  };
  const [head, floor] = [mark("head"), mark("floor")] as [Cursor, Cursor];

  const { after, first, maxBytes } = query;
  const stored = after?.position === floor.position ? floor : mark("after");
  if (after && stored?.token !== after.token) throw cursorExpired();
  if (mark("pruned")) throw timeExpired(earliestNeeded(query) as Timestamp);

  const changes = rows.filter(({ kind }) => kind === "change").map(toChangeRow);
  if (query.newestFirst) changes.reverse();
  if (changes.length > first || storedBytes(changes) >= maxBytes) {
    const page = changes.slice(0, first);
    return { rows: page, end: (page.at(-1) as ChangeRow).cursor, hasNextPage: true, head };
  }
  const end = mark("edge") ?? after ?? floor;
  return { rows: changes, end, hasNextPage: mark("more") !== undefined, head };
}

/** A reader that goes forward from a cursor has had what came before it, pruned or not. */
function earliestNeeded({ since, until, after, newestFirst }: ChangeQuery): Timestamp | undefined {
  return after && !newestFirst ? until : (since ?? until);
}

/** Whether a read may have to look at all the rows that one statement is allowed. */
export function isLogScan(filter: ChangeFilter): boolean {
  return !filter.productIds && changeConditions(besidesTenant(filter)).length > 0;
}

export function decodeFeedRow(row: ChangeRow): Change;
export function decodeFeedRow(row: FeedRow): FeedItem;
export function decodeFeedRow(row: FeedRow): FeedItem {
  const { cursor, figure, previous: previousSellableQuantity, transition } = row;
  return { cursor, record: decodeRecord(row), figure, previousSellableQuantity, transition };
}

/**
 * Bounds, cursor and changes come from one statement, so pruning cannot come between them.
 * `period` holds the positions between `since` and `until`, and `span` those of them to scan now,
 * both ends included. `edge` is the far end of the span, and `more` says that the period goes on.
 */
function selectPage(query: ChangeQuery): Sql {
  const { filter, after, since, until, newestFirst, first, maxBytes } = query;
  const { productIds } = filter;
  const limit = first + 1;
  const byProduct = productIds && productIds.size * limit <= MAX_ROWS_SCANNED;
  const isTenantAlone = filter.tenantId && !productIds && !isLogScan(filter);
  const reach = byProduct || isTenantAlone ? Number.MAX_SAFE_INTEGER : MAX_ROWS_SCANNED;
  const from = sql`${after?.position ?? null}::bigint`;
  const [span, edge, more, direction] = newestFirst
    ? [
        sql`greatest(start - ${reach}, oldest) AS low, start - 1 AS high, oldest
            FROM period, least(${from}, newest + 1) AS start`,
        sql`low FROM span WHERE low <= high`,
        sql`low > oldest`,
        sql`DESC`,
      ]
    : [
        sql`start + 1 AS low, least(start + ${reach}, newest) AS high, newest
            FROM period, greatest(${from}, oldest - 1) AS start`,
        // Also where the span is empty, so that a reader can go on from the place of `since`.
        sql`greatest(high, low - 1) FROM span`,
        sql`high < newest`,
        sql`ASC`,
      ];
  const needed = earliestNeeded(query);

  const matches = selectMatches(filter, Boolean(byProduct), direction, limit);
  const page = withinBytes(
    sql`${matches} ORDER BY position ${direction} LIMIT ${limit}`,
    {
      columns: CHANGE_COLUMNS,
      column: "record",
      order: newestFirst ? "position DESC" : "position",
    },
    maxBytes,
  );
  const blank = sql`NULL, NULL, NULL, NULL, NULL`;
  return sql`
    WITH bounds AS (
      SELECT (SELECT position FROM log_bound WHERE name = 'head') AS head,
        (SELECT position FROM log_bound WHERE name = 'floor') AS floor
    ), period AS MATERIALIZED (
      SELECT ${since ? positionBefore(since) : sql`floor`} + 1 AS oldest,
        ${until ? positionBefore(until) : sql`head`} AS newest
      FROM bounds
    ), span AS MATERIALIZED (SELECT ${span})
    SELECT 'change' AS kind, * FROM (${page}) AS page
    UNION ALL SELECT name, position, token, ${blank} FROM log_bound
    UNION ALL SELECT 'after', position, token, ${blank} FROM change WHERE position = ${from}
    UNION ALL SELECT 'edge', position, token, ${blank} FROM change
      WHERE position = (SELECT ${edge})
    UNION ALL SELECT 'more', 0, '', ${blank} FROM span WHERE ${more}
    UNION ALL SELECT 'pruned', 0, '', ${blank} WHERE ${needed ? isPruned(needed) : sql`false`}
    ORDER BY position`;
}

/** The first matches within `span`, by the index that serves the filter best. */
function selectMatches(
  filter: ChangeFilter,
  byProduct: boolean,
  direction: Sql,
  limit: number,
): Sql {
  const { productIds, tenantId } = filter;
  const [low, high] = [sql`(SELECT low FROM span)`, sql`(SELECT high FROM span)`];
  if (byProduct) {
    return sql`
      SELECT found.* FROM unnest(${[...(productIds ?? [])]}::text[]) AS wanted (id), LATERAL (
        SELECT * FROM change
        WHERE (product_id, position) >= (wanted.id, ${low})
          AND (product_id, position) <= (wanted.id, ${high}) AND ${allOf(changeConditions(filter))}
        ORDER BY product_id ${direction}, position ${direction} LIMIT ${limit}
      ) AS found`;
  }
  const conditions = allOf([
    ...oneOf(sql`product_id`, productIds),
    ...changeConditions(besidesTenant(filter)),
  ]);
  if (!tenantId) {
    return sql`SELECT * FROM change WHERE position BETWEEN ${low} AND ${high} AND ${conditions}`;
  }
  return sql`
    SELECT * FROM (
      SELECT * FROM change
      WHERE ${tenantRange(tenantId, sql`position`, sql`${low} - 1`, sql`${high} + 1`)} AND ${conditions}
      ORDER BY ${TENANT} ${direction}, position ${direction} LIMIT ${limit}
    ) AS found`;
}

function cursorOf({ position, token }: Row): Cursor {
  return { position: Number(position), token };
}

function toChangeRow(row: Row): ChangeRow {
  const { key, record, figure, previous, transition } = row;
  return { cursor: cursorOf(row), key, record, figure, previous, transition };
}

/** The cursor of the last change committed. */
export async function readHead(database: Database): Promise<Cursor> {
  const { position, token } = await database.use((prisma) =>
    prisma.logBound.findFirstOrThrow({ where: { name: "head" } }),
  );
  return { position: Number(position), token };
}
