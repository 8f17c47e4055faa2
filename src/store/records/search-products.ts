import { SCOPES, type Scope } from "../../domain/key.js";
import type { Lanes } from "../connection/lanes.js";
import { keyPart, NOT_RETIRED, oneOf, productRange, stockConditions } from "../filter-sql.js";
import { holdsWords } from "../search-sql.js";
import { allOf, join, type Sql, sql } from "../sql.js";
import type { ProductQuery } from "./list-products.js";
import { indexedLocations } from "./select-records.js";

/**
 * The products whose id holds every word. It looks through the small table of ids, and asks the
 * records only whether a match still has one that passes the filter and is not retired.
 * A plain list does not use that table: it would take a probe for each retired product.
 */
export async function searchProducts(
  lanes: Lanes,
  query: ProductQuery,
  words: string[],
): Promise<string[]> {
  const { prefix, filter, after = "", limit } = query;
  const conditions = [
    sql`id > ${after} AND id >= ${prefix} AND starts_with(id, ${prefix})`,
    holdsWords(sql`id`, words),
    ...(filter.tenantId === undefined ? [] : [sql`tenant_id = ${filter.tenantId}`]),
  ];
  const isLive = SCOPES.map((scope) => hasRecord(scope, query));
  // OFFSET keeps the planner from asking the records about ids that do not match.
  const rows = await lanes.scans.query<{ id: string }>(sql`
    SELECT id FROM (
      SELECT DISTINCT id FROM product WHERE ${allOf(conditions)} ORDER BY id OFFSET 0
    ) AS matches
    WHERE ${join(isLive, " OR ")} ORDER BY id LIMIT ${limit}`);
  return rows.map(({ id }) => id);
}

function hasRecord(scope: Scope, { filter }: ProductQuery): Sql {
  const probe = (...where: Sql[]): Sql => sql`(
    SELECT true FROM availability WHERE ${allOf([...where, NOT_RETIRED, ...stockConditions(filter)])}
    ORDER BY key LIMIT 1)`;
  const locations = indexedLocations(scope, filter);
  if (!locations) {
    const located = oneOf(keyPart("location"), filter.locations[scope]);
    return probe(productRange(scope, sql`id`), ...located);
  }
  return sql`(SELECT true FROM unnest(${locations}::text[]) AS wanted (location_id)
    WHERE ${probe(productRange(scope, sql`id`, sql`location_id`))} LIMIT 1)`;
}
