import type { RecordFilter } from "../../domain/filter.js";
import { byBytes, type Scope } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import {
  besidesTenant,
  keyPart,
  keyRange,
  locationRange,
  NOT_RETIRED,
  oneOf,
  recordConditions,
  TENANT,
  tenantRange,
} from "../filter-sql.js";
import { allOf, indexedLimit, type Sql, sql } from "../sql.js";
import { isRetiredRow, type RecordRow } from "./record-format.js";

export interface RecordQuery {
  scope: Scope;
  filter: RecordFilter;
  /** An encoded key. */
  after?: string;
  limit: number;
  /** The read ends with the record that brings it to this size. */
  maxBytes: number;
}

export const BY_KEY = { columns: "key, record", column: "record", order: "key" };

/** Each location's first records are read and merged, so a long list of them is much work. */
const MAX_INDEXED_LOCATIONS = 100;

/**
 * How many retired records a read may pass over before it counts as a scan. No index leaves them
 * out: one that depended on the rank would make every update rewrite all of a record's entries.
 */
export const MAX_RETIRED_PASSED = 20_000;

/** Whether a read may have to pass over any number of records to find the ones that match. */
export function isScan(scope: Scope, filter: RecordFilter): boolean {
  const locations = filter.locations[scope];
  if (filter.productIds || locations?.size === 0) return false;
  if (!locations) return recordConditions(besidesTenant(filter)).length > 0;
  return recordConditions(filter).length > 0 || locations.size > MAX_INDEXED_LOCATIONS;
}

/** A filter's locations, where they are few enough to look each one up. */
export function indexedLocations(scope: Scope, filter: RecordFilter): string[] | undefined {
  const locations = filter.locations[scope];
  return locations && locations.size <= MAX_INDEXED_LOCATIONS ? [...locations] : undefined;
}

/** Runs a statement of selectMatches in its lane. One that gives up as a page becomes a scan. */
export async function readInLane<Row extends RecordRow>(
  lanes: Lanes,
  isKnownScan: boolean,
  statement: (asScan: boolean) => Sql,
): Promise<Row[]> {
  const rows = isKnownScan ? null : await lanes.pages.query<Row>(statement(false));
  return rows && !rows.some(isRetiredRow) ? rows : lanes.scans.query<Row>(statement(true));
}

/**
 * A statement for the `key` and `record` of the matching records that are not retired, in key
 * order. Unless it is a scan, it may give up, and then has a retired record where it did.
 */
export function selectMatches(query: Omit<RecordQuery, "maxBytes">, asScan: boolean): Sql {
  const { scope, filter, after = "", limit } = query;
  const locations = filter.locations[scope];
  const conditions = recordConditions(filter);

  const firstRecords = (where: Sql[], order: Sql): Sql => {
    if (asScan || filter.productIds) {
      return sql`SELECT key, record FROM availability WHERE ${allOf([...where, NOT_RETIRED])}
        ORDER BY ${order} LIMIT ${limit}`;
    }
    const reach = limit + Math.ceil(MAX_RETIRED_PASSED / (locations?.size || 1));
    return sql`
      SELECT key, record FROM (
        SELECT *, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS number FROM (
          SELECT key, record, ${NOT_RETIRED} AS is_live FROM availability WHERE ${allOf(where)}
          ORDER BY ${order} LIMIT ${indexedLimit(reach)}
        ) AS reached
      ) AS numbered
      WHERE is_live OR number = ${reach} LIMIT ${limit}`;
  };

  if (locations && !filter.productIds) {
    const { from, to } = keyRange(scope);
    const range = locationRange(sql`wanted.id`, sql`${after || from}`, sql`${to}`);
    // A limit for each location reads a page from each, where `= ANY` would sort all they hold.
    return sql`
      SELECT found.* FROM unnest(${[...locations]}::text[]) AS wanted (id),
        LATERAL (${firstRecords([range, ...conditions], sql`location, key`)}) AS found
      ORDER BY key LIMIT ${limit}`;
  }

  if (filter.tenantId && !filter.productIds) {
    const { from, to } = keyRange(scope);
    const range = tenantRange(filter.tenantId, sql`key`, sql`${after || from}`, sql`${to}`);
    return firstRecords([range, ...recordConditions(besidesTenant(filter))], sql`${TENANT}, key`);
  }

  const ranges = filter.productIds
    ? [...filter.productIds].sort(byBytes).map((productId) => keyRange(scope, productId))
    : [keyRange(scope)];
  const range = sql`key > greatest(low COLLATE "C", ${after}) AND key < high`;
  const where = [range, ...oneOf(keyPart("location"), locations), ...conditions];
  // The ranges come in key order, so the scan stops at the one that fills the page.
  return sql`
    SELECT found.* FROM unnest(
      ${ranges.map(({ from }) => from)}::text[], ${ranges.map(({ to }) => to)}::text[]
    ) WITH ORDINALITY AS wanted (low, high, ordinal),
      LATERAL (${firstRecords(where, sql`key`)}) AS found
    ORDER BY ordinal, key LIMIT ${limit}`;
}
