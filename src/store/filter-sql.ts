import type { Allowed, ChangeFilter, Filter, RecordFilter } from "../domain/filter.js";
import { RETIREMENT_SUFFIX } from "../domain/freshness.js";
import { KEY_PARTS, KEY_SEPARATOR, QUALIFIERS, SCOPES, type Scope } from "../domain/key.js";
import { toSortable } from "../domain/timestamp.js";
import { figureCondition } from "./records/figure-columns.js";
import { CHANGE_QUANTITY, hasEventId } from "./records/record-format.js";
import { holdsWords } from "./search-sql.js";
import { allOf, join, raw, type Sql, sql } from "./sql.js";

/** The encoded keys from `from` until just before `to`. */
export interface KeyRange {
  from: string;
  to: string;
}

const PAST_SEPARATOR = String.fromCharCode(KEY_SEPARATOR.charCodeAt(0) + 1);

/** The keys that begin with these parts. */
export function keyRange(...parts: [Scope, ...string[]]): KeyRange {
  const prefix = parts.join(KEY_SEPARATOR);
  return { from: prefix + KEY_SEPARATOR, to: prefix + PAST_SEPARATOR };
}

/** The keys of a product, or of a product at a location, that another table names. */
export function productRange(scope: Scope, ...ids: [productId: Sql, location?: Sql]): Sql {
  const prefix = sql`${keyRange(scope).from} || ${join(ids, ` || chr(${KEY_SEPARATOR.charCodeAt(0)}) || `)}`;
  return sql`key > ${prefix} || ${KEY_SEPARATOR} AND key < ${prefix} || ${PAST_SEPARATOR}`;
}

/** One location's keys within the bounds, both excluded, in a form that only its index can serve. */
export function locationRange(location: Sql, low: Sql, high: Sql): Sql {
  return sql`(location, key) > (${location}, ${low}) AND (location, key) < (${location}, ${high})`;
}

export function keyPart(part: (typeof KEY_PARTS)[number]): Sql {
  return raw(
    `split_part(key, chr(${KEY_SEPARATOR.charCodeAt(0)}), ${KEY_PARTS.indexOf(part) + 1})`,
  );
}

/**
 * The rows of one tenant whose `column` is within the bounds, both excluded. Only the tenant index
 * can serve this form in the order that it gives, so the planner never walks other tenants' rows.
 */
export function tenantRange(tenantId: string, column: Sql, low: Sql, high: Sql): Sql {
  return sql`${TENANT} <> '' AND (${TENANT}, ${column}) > (${tenantId}, ${low})
    AND (${TENANT}, ${column}) < (${tenantId}, ${high})`;
}

export const TENANT = keyPart("tenantId");

/** A filter without its tenant, where the tenant index can serve that: it leaves out the unset one. */
export function besidesTenant<F extends Filter>(filter: F): F {
  return filter.tenantId ? { ...filter, tenantId: undefined } : filter;
}

export function oneOf(value: Sql, allowed: Allowed): Sql[] {
  return allowed ? [sql`${value} = ANY(${[...allowed]}::text[])`] : [];
}

/** Of a row of `availability`. Told by the rank, which any release replaces with a fresh event's. */
export const NOT_RETIRED = raw(`rank NOT LIKE '%${RETIREMENT_SUFFIX}'`);

/** The conditions on a record besides its lists of products and locations, which pick the index. */
export function recordConditions(filter: RecordFilter): Sql[] {
  const { figure, computedBefore, productWords } = filter;
  const conditions = stockConditions(filter);
  if (productWords) conditions.push(holdsWords(keyPart("productId"), productWords));
  if (figure) conditions.push(figureCondition(figure));
  if (computedBefore !== undefined) conditions.push(sql`rank < ${toSortable(computedBefore)}`);
  return conditions;
}

/** The conditions on a change besides its product. */
export function changeConditions(filter: ChangeFilter): Sql[] {
  const { transitions, quantityChanged, eventId } = filter;
  const changed = sql`previous_sellable_quantity IS DISTINCT FROM ${CHANGE_QUANTITY}`;
  return [
    ...keyConditions(filter),
    ...oneOf(sql`transition`, transitions),
    ...(quantityChanged === undefined ? [] : [quantityChanged ? changed : sql`NOT (${changed})`]),
    ...(eventId === undefined ? [] : [hasEventId(sql`record`, eventId)]),
  ];
}

/** The conditions on a key of either scope, besides its product. */
export function keyConditions(filter: Filter): Sql[] {
  const places = SCOPES.map((scope) =>
    allOf([
      sql`${keyPart("scope")} = ${scope}`,
      ...oneOf(keyPart("location"), filter.locations[scope]),
    ]),
  );
  const anywhere = SCOPES.every((scope) => filter.locations[scope] === undefined);
  return [...(anywhere ? [] : [sql`(${join(places, " OR ")})`]), ...stockConditions(filter)];
}

export function stockConditions(filter: Filter): Sql[] {
  return [
    ...oneOf(keyPart("deliveryMethod"), filter.deliveryMethods),
    ...QUALIFIERS.filter((part) => filter[part] !== undefined).map(
      (part) => sql`${keyPart(part)} = ${filter[part]}`,
    ),
  ];
}
