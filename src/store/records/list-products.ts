import { SCOPES } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import { keyPart, keyRange, NOT_RETIRED, TENANT, tenantRange } from "../filter-sql.js";
import { join, type Sql, sql } from "../sql.js";
import { MAX_RETIRED_PASSED } from "./select-records.js";

export interface ProductQuery {
  prefix: string;
  /** Only this tenant's products. */
  tenantId?: string;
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
  const page = await lanes.pages.query<Row>(selectProducts(query, MAX_RETIRED_PASSED));
  const rows = page.every(({ isLive }) => isLive)
    ? page
    : await lanes.scans.query<Row>(selectProducts(query, null));
  return rows.map(({ id }) => id);
}

/** One index probe finds each next product. `reach` is how many retired records it may yet pass. */
function selectProducts(query: ProductQuery, reach: number | null): Sql {
  const { prefix, tenantId, after, limit } = query;
  const scopes = SCOPES.map((scope) => {
    const { from, to } = keyRange(scope);
    const pastProduct = keyRange(scope, "").to.slice(-1);
    const start = after === undefined ? "" : keyRange(scope, after).to;
    const next = tenantId
      ? sql`${tenantRange(tenantId, sql`key`, sql`walk.next`, sql`${to}`)} ORDER BY ${TENANT}, key`
      : sql`key > walk.next AND key < ${to} ORDER BY key`;
    return sql`(
      WITH RECURSIVE walk (id, is_live, next, reach) AS (
        SELECT NULL::text COLLATE "C", true,
          greatest(${from + prefix}::text COLLATE "C", ${start}), ${reach}::bigint
        UNION ALL
        SELECT found.id, found.is_live, ${from} || found.id || ${pastProduct}, reach - number + 1
        FROM walk, LATERAL (
          SELECT ${keyPart("productId")} AS id, is_live, number FROM (
            SELECT *, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS number FROM (
              SELECT key, ${NOT_RETIRED} AS is_live FROM availability WHERE ${next} LIMIT walk.reach
            ) AS reached
          ) AS numbered
          WHERE is_live OR number = walk.reach OR NOT starts_with(key, ${from + prefix}) LIMIT 1
        ) AS found
        WHERE walk.is_live AND starts_with(found.id, ${prefix})
      )
      SELECT id, is_live AS "isLive" FROM walk WHERE id IS NOT NULL LIMIT ${limit})`;
  });
  return sql`${join(scopes, " UNION ")} ORDER BY id LIMIT ${limit}`;
}
