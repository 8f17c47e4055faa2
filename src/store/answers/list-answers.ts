import type { StockLevel } from "../../domain/channel/answers.js";
import type { VariantAnswer } from "../../domain/channel/explanation.js";
import type { FeedAnswer } from "../../domain/channel/feed.js";
import type { Subject } from "../../domain/channel/subject.js";
import type { Queryable } from "../connection/lanes.js";
import { oneOf } from "../filter-sql.js";
import { holdsWords } from "../search-sql.js";
import { allOf, indexedLimit, type Sql, sql } from "../sql.js";
import { type ChannelKey, isChannel, isComplete, linksTenant } from "./channel-sql.js";
import { asAnswer, cappedQuantity, MAX_ROWS_SCANNED } from "./read-feed.js";

export interface ListQuery {
  /** The stores' answers, in place of those for shipping. */
  stores: boolean;
  /** With `stores`, only this one's. */
  storeId?: string;
  levels?: StockLevel[];
  /** Only the products whose id holds each of these. */
  words: string[];
  withParents: boolean;
  /** How many of each parent's variants to give. */
  variants: number;
  after?: Subject;
  limit: number;
}

export interface ListedAnswer extends FeedAnswer {
  variantCount: number;
  variants: VariantAnswer[];
}

export interface ListPage {
  answers: ListedAnswer[];
  /** Where to go on from, which may be an answer that was left out. Null at the end. */
  last: Subject | null;
  complete: boolean;
}

type Scanned = [FeedAnswer, matches: boolean, isLast: boolean, number, VariantAnswer[]];

/** Each is a descent of the index, which costs about as much as ten rows read in order. */
const MAX_PROBES = MAX_ROWS_SCANNED / 10;

/** The answers by product and store. Unlike in the feed, one that changes meanwhile does not come twice. */
export async function listAnswers(
  database: Queryable,
  channel: ChannelKey,
  query: ListQuery,
): Promise<ListPage> {
  const [row] = await database.query<{ complete: boolean; rows: string }>(sql`
    SELECT ${isComplete(channel)} AS complete,
      (SELECT coalesce(json_agg(item ORDER BY number), '[]')::text FROM (${scan(channel, query)}) AS page) AS rows
    FROM channel WHERE ${isChannel(channel)}`);
  const page: ListPage = { answers: [], last: null, complete: row?.complete ?? false };
  const scanned: Scanned[] = JSON.parse(row?.rows ?? "[]");
  for (const [answer, matches, isLast, variantCount, variants] of scanned) {
    if (page.answers.length === query.limit) return page;
    if (matches) page.answers.push({ ...answer, variantCount, variants });
    page.last = answer;
    if (isLast) return page;
  }
  return { ...page, last: null };
}

/** Whether a read may have to look at all the rows that one statement is allowed. */
export function isListScan({ storeId, levels, words }: ListQuery): boolean {
  return storeId !== undefined || levels !== undefined || words.length > 0;
}

/** The first matches, and the last row looked at where the scan stops short of the list's end. */
function scan(channel: ChannelKey, query: ListQuery): Sql {
  const { storeId, levels, words, withParents, limit } = query;
  const reach =
    storeId !== undefined ? MAX_PROBES : isListScan(query) ? MAX_ROWS_SCANNED : limit + 1;
  const rows = storeId === undefined ? inOrder(query) : skipToStore(query, storeId);
  const variantCount = sql`coalesce((
    SELECT variant_count FROM parent WHERE id = product_id AND tenant_id = ${linksTenant(channel)}), 0)`;
  const matches = allOf([
    ...(storeId === undefined ? [] : [sql`store_id = ${storeId}`]),
    ...oneOf(sql`level`, levels && new Set(levels)),
    ...(words.length > 0 ? [holdsWords(sql`product_id`, words)] : []),
    ...(withParents ? [] : [sql`${variantCount} = 0`]),
  ]);
  return sql`
    SELECT number, json_build_array(${asAnswer(channel, sql`position`)}, matches, number = ${reach},
      ${variantCount}, ${query.variants > 0 ? variantsOf(channel, query) : sql`'[]'::json`}) AS item
    FROM (
      SELECT *, ${matches} AS matches, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS number
      FROM (${rows} LIMIT ${indexedLimit(reach)}) AS examined
    ) AS listed
    WHERE matches OR number = ${reach} LIMIT ${indexedLimit(limit + 1)}`;
}

function inOrder({ stores, after }: ListQuery): Sql {
  return sql`
    SELECT * FROM channel_answer WHERE channel_id = channel.id AND is_store = ${stores}::boolean
      AND (product_id, store_id) > (${after?.productId ?? ""}, ${after?.storeId ?? ""})
    ORDER BY product_id, store_id`;
}

/**
 * The same order, with at most two rows of each product however many stores it has: each step lands
 * on the store's row, or else on a row from which the next step finds it.
 */
function skipToStore({ after }: ListQuery, storeId: string): Sql {
  const next = (productId: Sql, lastStoreId: Sql): Sql => sql`(
    SELECT * FROM channel_answer WHERE channel_id = channel.id AND is_store = true
      AND (product_id, store_id) >= (
        ${productId} || CASE WHEN ${lastStoreId} COLLATE "C" < ${storeId} THEN '' ELSE chr(1) END, ${storeId})
    ORDER BY product_id, store_id LIMIT 1)`;
  return sql`
    WITH RECURSIVE walk AS (
      ${next(sql`${after?.productId ?? ""}::text`, sql`${after?.storeId ?? ""}::text`)}
      UNION ALL SELECT step.* FROM walk, LATERAL ${next(sql`walk.product_id`, sql`walk.store_id`)} AS step
    ) SELECT * FROM walk`;
}

/** Of a row of `listed`, at its store. A variant that never had a record has no row. */
function variantsOf(channel: ChannelKey, { variants }: ListQuery): Sql {
  return sql`(
    SELECT coalesce(json_agg(json_build_object('productId', link.product_id,
      'level', coalesce(level, 'UNKNOWN'), 'quantity', ${cappedQuantity(channel)},
      'availableFrom', available_from) ORDER BY ordinal), '[]')
    FROM (
      SELECT product_id, ordinal FROM variant
      WHERE parent_id = listed.product_id AND tenant_id = ${linksTenant(channel)}
      ORDER BY ordinal LIMIT ${indexedLimit(variants)}
    ) AS link LEFT JOIN LATERAL (
      SELECT level, quantity, available_from FROM channel_answer
      WHERE channel_id = channel.id AND is_store = listed.is_store
        AND product_id = link.product_id AND store_id = listed.store_id LIMIT 1
    ) AS answer ON true)`;
}
