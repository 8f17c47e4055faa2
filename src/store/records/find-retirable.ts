import { LIMITS, MiB } from "../../base/limits.js";
import type { Filter } from "../../domain/filter.js";
import { retirementRank } from "../../domain/freshness.js";
import { byBytes, decodeKey, SCOPES } from "../../domain/key.js";
import type { Standing } from "../../domain/outcomes.js";
import type { Moment, Timestamp } from "../../domain/timestamp.js";
import type { Queryable } from "../connection/lanes.js";
import { keyConditions, keyRange, TENANT, tenantRange } from "../filter-sql.js";
import { allOf, indexedLimit, type Sql, sql } from "../sql.js";
import { decodeStanding, standingAt } from "./figure-columns.js";

export interface RetirableQuery {
  filter: Filter;
  computedBefore: Timestamp;
  /** An encoded key. */
  after?: string;
}

export interface Retirable {
  /** Those that a retirement outranks, which includes any that an earlier one retired. */
  records: { key: string; standing: Standing }[];
  /** The last key examined, whether or not it matched. Null where there are no more. */
  resumeAfter: string | null;
}

/** How a walk takes records: scope by scope, then id by id, and then in key order. */
interface Walk {
  /** The part of the key that the filter lists, if any. */
  by: "productId" | "location" | null;
  /** The rows of one `wanted` range, by the index that serves it. */
  rows: Sql;
}

/** Only records that an earlier release wrote can come to this. */
const STEP_BYTES = 4 * MiB;

/** Examines a fixed number of records, so that a step takes as long however few of them match. */
export async function findRetirable(
  database: Queryable,
  { filter, computedBefore, after }: RetirableQuery,
  now: Moment,
): Promise<Retirable> {
  const walk = walkFor(filter);
  const ranges = remainingRanges(filter, walk, after);
  const step = LIMITS.retireStepRecords;
  const matches = allOf([sql`rank < ${retirementRank(computedBefore)}`, ...keyConditions(filter)]);
  type Row = { key: string; standing: string | null; isLast: boolean };
  // A lateral join gives the ranges in turn. An ORDER BY could make it read them all, and sort.
  const rows = await database.query<Row>(sql`
    SELECT key, standing, number = ${step} OR bytes >= ${STEP_BYTES} AS "isLast" FROM (
      SELECT *, row_number() OVER so_far AS number,
        sum(coalesce(octet_length(standing), 0)) OVER so_far AS bytes
      FROM (
        SELECT found.* FROM unnest(
          ${ranges.map(({ id }) => id)}::text[],
          ${ranges.map(({ low }) => low)}::text[], ${ranges.map(({ high }) => high)}::text[]
        ) AS wanted (id, low, high), LATERAL (
          SELECT key, CASE WHEN ${matches} THEN ${standingAt(now)} END AS standing
          FROM availability WHERE ${walk.rows} LIMIT ${indexedLimit(step)}
        ) AS found
        LIMIT ${indexedLimit(step)}
      ) AS examined
      WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
    ) AS judged
    WHERE (standing IS NOT NULL OR number = ${step})
      AND bytes - coalesce(octet_length(standing), 0) < ${STEP_BYTES}`);
  return {
    records: rows.flatMap(({ key, standing }) =>
      standing ? { key, standing: decodeStanding(standing, now) } : [],
    ),
    resumeAfter: rows.find((row) => row.isLast)?.key ?? null,
  };
}

function walkFor({ productIds, locations, tenantId }: Filter): Walk {
  const byKey = sql`key > low AND key < high ORDER BY key`;
  if (productIds) return { by: "productId", rows: byKey };
  if (SCOPES.every((scope) => locations[scope])) {
    const rows = sql`(location, key) > (id, low) AND (location, key) < (id, high)
      ORDER BY location, key`;
    return { by: "location", rows };
  }
  if (!tenantId) return { by: null, rows: byKey };
  const rows = sql`${tenantRange(tenantId, sql`key`, sql`low`, sql`high`)} ORDER BY ${TENANT}, key`;
  return { by: null, rows };
}

function remainingRanges(
  filter: Filter,
  { by }: Walk,
  after: string | undefined,
): { id: string; low: string; high: string }[] {
  const last = after === undefined ? null : decodeKey(after);
  const scopes = SCOPES.filter((scope) => filter.locations[scope]?.size !== 0).sort(byBytes);
  return scopes.flatMap((scope) => {
    const ids = by === "location" ? filter.locations[scope] : filter.productIds;
    return [...(ids ?? [""])].sort(byBytes).flatMap((id) => {
      const { from, to } = by === "productId" ? keyRange(scope, id) : keyRange(scope);
      const order = last ? byBytes(scope, last.scope) || byBytes(id, by ? last[by] : "") : 1;
      return order < 0 ? [] : [{ id, low: order === 0 && after ? after : from, high: to }];
    });
  });
}
