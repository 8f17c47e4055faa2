/** Reads the small table of each location's delivery methods, which a trigger fills. */
import type { Scope } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import { keyRange, locationRange, NOT_RETIRED, TENANT } from "../filter-sql.js";
import { holdsWords } from "../search-sql.js";
import { type Sql, sql } from "../sql.js";

export interface IdQuery {
  /** Only the ids that hold all of these. */
  words: string[];
  /** Only this tenant's. */
  tenantId?: string;
  after?: string;
  limit: number;
}

/** The locations that have a record that is not retired, in order. */
export async function listLocations(lanes: Lanes, scope: Scope, query: IdQuery): Promise<string[]> {
  const { tenantId, limit } = query;
  const { from, to } = keyRange(scope);
  // OFFSET keeps the planner from asking the records about ids that do not match.
  const rows = await lanes.scans.query<{ id: string }>(sql`
    SELECT id FROM (${selectIds(sql`id`, query, sql`scope = ${scope}`)} OFFSET 0) AS matches
    WHERE (
      SELECT true FROM availability WHERE ${locationRange(sql`id`, sql`${from}`, sql`${to}`)}
        AND ${NOT_RETIRED} AND ${ofTenant(TENANT, tenantId)}
      ORDER BY location, key LIMIT 1)
    ORDER BY id LIMIT ${limit}`);
  return rows.map(({ id }) => id);
}

/** In order. Retired records count, since no index could show that a method has only those. */
export async function listDeliveryMethods(lanes: Lanes, query: IdQuery): Promise<string[]> {
  const rows = await lanes.pages.query<{ id: string }>(
    sql`${selectIds(sql`delivery_method`, query, sql`true`)} LIMIT ${query.limit}`,
  );
  return rows.map(({ id }) => id);
}

function selectIds(column: Sql, { words, tenantId, after = "" }: IdQuery, condition: Sql): Sql {
  return sql`SELECT DISTINCT ${column} AS id FROM location
    WHERE ${condition} AND ${column} > ${after} AND ${holdsWords(column, words)}
      AND ${ofTenant(sql`tenant_id`, tenantId)}
    ORDER BY 1`;
}

function ofTenant(column: Sql, tenantId: string | undefined): Sql {
  return tenantId === undefined ? sql`true` : sql`${column} = ${tenantId}`;
}
