import type { Filter } from "../../domain/filter.js";
import { SCOPES, type Scope } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import {
  keyPart,
  keyRange,
  locationRange,
  NOT_RETIRED,
  oneOf,
  stockConditions,
  TENANT,
  tenantRange,
} from "../filter-sql.js";
import { allOf, join, type Sql, sql } from "../sql.js";
import { indexedLocations, isScan, MAX_RETIRED_PASSED } from "./select-records.js";

export interface ProductQuery {
  prefix: string;
  /** Only the products that have such a record. */
  filter: Omit<Filter, "productIds">;
  /** A product id. */
  after?: string;
  limit: number;
}

interface Row {
  id: string;
  /** False where the walk gave up here, among retired records. */
  isLive: boolean;
}

/** The ids of the products that have a record that is not retired, in order. */
export async function listProducts(lanes: Lanes, query: ProductQuery): Promise<string[]> {
  const page = isProductScan(query)
    ? null
    : await lanes.pages.query<Row>(selectProducts(query, MAX_RETIRED_PASSED));
  const rows = page?.every(({ isLive }) => isLive)
    ? page
    : await lanes.scans.query<Row>(selectProducts(query, null));
  return rows.map(({ id }) => id);
}

export function isProductScan({ filter }: ProductQuery): boolean {
  return SCOPES.some((scope) => isScan(scope, filter));
}

function selectProducts(query: ProductQuery, reach: number | null): Sql {
  const scopes = SCOPES.map((scope) => {
    const { filter } = query;
    const { to } = keyRange(scope);
    const [low, high] = [sql`walk.next`, sql`${to}`];
    const locations = indexedLocations(scope, filter);
    if (locations) {
      const next = sql`${locationRange(sql`wanted.id`, low, high)} ORDER BY location, key`;
      const share = reach && Math.ceil(reach / (locations.length || 1));
      return sql`SELECT walked.* FROM unnest(${locations}::text[]) AS wanted (id),
        LATERAL ${walkProducts(scope, query, next, share)} AS walked`;
    }
    const next = filter.tenantId
      ? sql`${tenantRange(filter.tenantId, sql`key`, low, high)} ORDER BY ${TENANT}, key`
      : sql`key > ${low} AND key < ${high} ORDER BY key`;
    return walkProducts(scope, query, next, reach);
  });
  return sql`${join(scopes, " UNION ")} ORDER BY id LIMIT ${query.limit}`;
}

/**
 * One index probe finds each next product. `next` picks and orders the records past `walk.next`,
 * and `reach` is how many retired ones the walk may yet pass.
 */
function walkProducts(scope: Scope, query: ProductQuery, next: Sql, reach: number | null): Sql {
  const { prefix, filter, after, limit } = query;
  const { from } = keyRange(scope);
  const pastProduct = keyRange(scope, "").to.slice(-1);
  const start = after === undefined ? "" : keyRange(scope, after).to;
  const isLive = allOf([
    NOT_RETIRED,
    ...oneOf(keyPart("location"), filter.locations[scope]),
    ...stockConditions(filter),
  ]);
  return sql`(
    WITH RECURSIVE walk (id, is_live, next, reach) AS (
      SELECT NULL::text COLLATE "C", true,
        greatest(${from + prefix}::text COLLATE "C", ${start}), ${reach}::bigint
      UNION ALL
      SELECT found.id, found.is_live, ${from} || found.id || ${pastProduct}, reach - number + 1
      FROM walk, LATERAL (
        SELECT ${keyPart("productId")} AS id, is_live, number FROM (
          SELECT *, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS number FROM (
            SELECT key, ${isLive} AS is_live FROM availability WHERE ${next} LIMIT walk.reach
          ) AS reached
        ) AS numbered
        WHERE is_live OR number = walk.reach OR NOT starts_with(key, ${from + prefix}) LIMIT 1
      ) AS found
      WHERE walk.is_live AND starts_with(found.id, ${prefix})
    )
    SELECT id, is_live AS "isLive" FROM walk WHERE id IS NOT NULL LIMIT ${limit})`;
}
