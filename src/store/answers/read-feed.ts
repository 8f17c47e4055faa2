import { quote, ServiceError } from "../../base/errors.js";
import { type AnswerFilter, FEED_START, type FeedAnswer } from "../../domain/channel/feed.js";
import { type Cursor, encodeCursor, sameCursor } from "../../domain/cursor.js";
import type { Queryable } from "../connection/lanes.js";
import { oneOf } from "../filter-sql.js";
import { allOf, indexedLimit, join, raw, type Sql, sql } from "../sql.js";
import { type ChannelKey, isChannel, isComplete } from "./channel-sql.js";

export interface FeedQuery {
  filter: AnswerFilter;
  after: Cursor;
  first: number;
  /** The page ends before the first answer whose level changed later than this. */
  settledAt?: Date;
}

export interface FeedPage {
  answers: FeedAnswer[];
  /** The last position scanned, whether or not it matched. */
  end: Cursor;
  hasNextPage: boolean;
  head: Cursor;
  complete: boolean;
}

interface Scanned {
  answer: FeedAnswer;
  cursor: Cursor;
  matches: boolean;
  isSettled: boolean;
  /** Whether the scan stopped here. */
  isLast: boolean;
}

/** How many rows one statement may look at, so that a rare match cannot make it slow. */
export const MAX_ROWS_SCANNED = 50_000;

/** The answers that follow a cursor, which is checked in the same statement. */
export async function readFeed(
  database: Queryable,
  channel: ChannelKey,
  query: FeedQuery,
): Promise<FeedPage> {
  const { after, first } = query;
  const [feed] = await database.query<
    Cursor & { complete: boolean; isKnown: boolean; rows: string }
  >(sql`
    SELECT head::float8 AS position, head_token AS token, ${isComplete(channel)} AS complete,
      EXISTS (SELECT FROM channel_term WHERE channel_id = channel.id
        AND token = ${after.token} AND last_position >= ${after.position}::bigint) AS "isKnown",
      (SELECT coalesce(json_agg(item ORDER BY place), '[]')::text FROM (${scan(channel, query)}) AS page) AS rows
    FROM channel WHERE ${isChannel(channel)}`);
  if (!feed?.isKnown && !sameCursor(after, FEED_START)) throw feedCursorExpired(channel, after);
  if (!feed)
    return { answers: [], end: FEED_START, hasNextPage: false, head: FEED_START, complete: false };

  const { position, token, complete } = feed;
  const head = { position, token };
  const page: FeedPage = { answers: [], end: after, hasNextPage: true, head, complete };
  for (const { answer, cursor, matches, isSettled, isLast } of JSON.parse(feed.rows) as Scanned[]) {
    if (matches && !isSettled) return { ...page, hasNextPage: false };
    if (page.answers.length === first) return page;
    if (matches) page.answers.push(answer);
    page.end = cursor;
    if (isLast) return page;
  }
  return { ...page, end: head, hasNextPage: false };
}

/** Whether a read may have to look at all the rows that one statement is allowed. */
export function isFeedScan({ storeIds, levels }: AnswerFilter): boolean {
  return storeIds !== undefined || levels !== undefined;
}

/** The first matches, and the last row looked at where the scan stops short of the feed's end. */
function scan(channel: ChannelKey, { filter, after, first, settledAt }: FeedQuery): Sql {
  const { stores, storeIds, levels } = filter;
  const place = raw(levels ? "level_position" : "position");
  const reach = isFeedScan(filter) ? MAX_ROWS_SCANNED : first + 1;
  const parts = (storeIds ? [true] : stores ? [false, true] : [false]).map(
    (isStore) => sql`(
      SELECT *, ${place} AS place FROM channel_answer
      WHERE channel_id = channel.id AND is_store = ${raw(String(isStore))} AND ${place} > ${after.position}::bigint
      ORDER BY ${place} LIMIT ${indexedLimit(reach)})`,
  );
  const matches = allOf([
    ...oneOf(sql`store_id`, storeIds && new Set(storeIds)),
    ...oneOf(sql`level`, levels && new Set(levels)),
  ]);
  const isSettled = settledAt
    ? sql`level_changed_at <= ${settledAt.toISOString()}::text::timestamp`
    : sql`true`;
  return sql`
    SELECT place, json_build_object('answer', ${asAnswer(channel, sql`place`)},
      'cursor', json_build_object('position', place, 'token', token),
      'matches', matches, 'isSettled', ${isSettled}, 'isLast', number = ${reach}) AS item
    FROM (
      SELECT *, ${matches} AS matches, row_number() OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) AS number
      FROM (${join(parts, " UNION ALL ")}) AS merged
    ) AS numbered
    WHERE number <= ${reach} AND (matches OR number = ${reach}) ORDER BY place LIMIT ${indexedLimit(first + 1)}`;
}

/** The cursor of the feed's end. */
export async function readFeedHead(database: Queryable, channel: ChannelKey): Promise<Cursor> {
  const [head = FEED_START] = await database.query<Cursor>(sql`
    SELECT head::float8 AS position, head_token AS token FROM channel WHERE ${isChannel(channel)}`);
  return head;
}

/** A row of `channel_answer` as a FeedAnswer in JSON. */
export function asAnswer(channel: ChannelKey, place: Sql): Sql {
  return sql`json_build_object('cursor', ${place} || '-' || token,
    'productId', product_id, 'storeId', nullif(store_id, ''), 'level', level,
    'quantity', ${cappedQuantity(channel)}, 'availableFrom', available_from,
    'changedAt', to_char(changed_at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'))`;
}

export function cappedQuantity({ maxQuantity }: ChannelKey): Sql {
  return sql`CASE WHEN quantity > ${maxQuantity}::float8 THEN ${maxQuantity}::float8 ELSE quantity END`;
}

function feedCursorExpired({ name }: ChannelKey, cursor: Cursor): ServiceError {
  return new ServiceError(
    "CURSOR_EXPIRED",
    `The feed of the channel ${quote(name)} does not have the cursor ${quote(encodeCursor(cursor))}: ` +
      "it is from another feed or database, a restore lost it, or the channel's tenant has changed. " +
      "Clear your copy, and read from the start.",
  );
}
