import {
  InheritsTooMuch,
  MAX_INHERITED_BYTES,
  withAttributes,
} from "../../domain/item-attributes.js";
import { type Candidate, figureOf, type Standing, type Standings } from "../../domain/outcomes.js";
import { type Timestamp, toSortable } from "../../domain/timestamp.js";
import { publishedQuantity } from "../../domain/window.js";
import type { Transaction } from "../connection/database.js";
import { queryWithTickets } from "../connection/long-parameters.js";
import { sql, textArray } from "../sql.js";
import { decodeStanding, standingAt, stepArrays } from "./figure-columns.js";
import {
  decodeAttributes,
  encodeRecord,
  hasAttributes,
  withAttributesOf,
} from "./record-format.js";

/** What was stored before an upsert, by encoded key. */
export interface Before {
  standings: Standings;
  /** Of the inheriting records that were written, and had any. */
  attributes: ReadonlyMap<string, unknown>;
}

/**
 * Stores each winner that outranks its record, and locks every record until the commit.
 * The records of `inheriting` keep their stored itemAttributes, whatever the winner's are.
 */
export async function upsertRecords(
  transaction: Transaction,
  winners: Candidate[],
  inheriting: ReadonlySet<string>,
  acceptedAt: Timestamp,
): Promise<Before> {
  // Writers that lock in the same order cannot deadlock.
  const sorted = winners.toSorted((a, b) => (a.encodedKey < b.encodedKey ? -1 : 1));
  const inherits = (winner: Candidate): boolean => inheriting.has(winner.encodedKey);
  const records = sorted.map((winner) =>
    encodeRecord(inherits(winner) ? withAttributes(winner, null) : winner, acceptedAt),
  );
  const now = toSortable(acceptedAt);
  const figures = sorted.map(({ steps, update }) => ({
    steps,
    sellableQuantity: publishedQuantity(update),
  }));
  const statement = sql`
    WITH offered (key, location, rank, sellable_quantity, logged, times, quantities, record, inherits) AS (
      SELECT * FROM unnest(
        ${textArray(sorted.map((winner) => winner.encodedKey))},
        ${textArray(sorted.map((winner) => winner.update.key.location))},
        ${textArray(sorted.map((winner) => winner.rank))},
        ${textArray(figures.map(({ sellableQuantity }) => sellableQuantity))}::numeric[],
        ${textArray(sorted.map((winner) => figureOf(winner, now) ?? 0))}::float8[],
        ${stepArrays(figures)},
        ${textArray(records)},
        ${textArray(sorted.map((winner) => (inherits(winner) ? "t" : null)))}::boolean[])
    ), written AS (
      INSERT INTO availability AS stored
        (key, location, rank, sellable_quantity, logged_quantity, step_times, step_quantities, record)
      SELECT key, location, rank, sellable_quantity, logged, times::timestamp[], quantities::numeric[], record
      FROM offered
      ON CONFLICT (key) DO UPDATE SET
        replaced = ${standingAt(now, "stored.")},
        previous_rank = NULL,
        rank = excluded.rank,
        sellable_quantity = excluded.sellable_quantity,
        logged_quantity = excluded.logged_quantity,
        step_times = excluded.step_times,
        step_quantities = excluded.step_quantities,
        record = CASE
          WHEN excluded.key IN (SELECT key FROM offered WHERE inherits)
            AND ${hasAttributes(sql`stored.record`)}
          THEN ${withAttributesOf(sql`excluded.record`, sql`stored.record`)}
          ELSE excluded.record END
      WHERE stored.rank < excluded.rank
      RETURNING key, replaced AS standing, CASE
        WHEN key IN (SELECT key FROM offered WHERE inherits) AND ${hasAttributes(sql`record`)}
        THEN record END AS inherited
    ), kept AS (
      -- A locking read gives the latest row, where a plain one gives it as the statement began.
      SELECT latest.*, NULL
      FROM (SELECT key FROM offered EXCEPT SELECT key FROM written) AS rejected, LATERAL (
        SELECT key, ${standingAt(now)} FROM availability WHERE key = rejected.key FOR SHARE
      ) AS latest
    ), before AS (TABLE written UNION ALL TABLE kept)
    SELECT bytes, CASE WHEN bytes <= ${MAX_INHERITED_BYTES} THEN (
      SELECT string_agg(concat(key, chr(9), standing, chr(9), inherited), chr(10)) FROM before) END AS rows
    FROM (
      SELECT (coalesce(sum(octet_length(inherited)), 0) + coalesce(sum(octet_length(standing)), 0))::float8
        AS bytes FROM before
    ) AS total`;
  type Result = { rows: string | null; bytes: number };
  const [{ rows, bytes }] = await queryWithTickets<[Result]>(transaction, statement);
  if (bytes > MAX_INHERITED_BYTES) throw new InheritsTooMuch(bytes);

  const standings = new Map<string, Standing | null>();
  const attributes = new Map<string, unknown>();
  // One value and not a row each, which Prisma is slow to decode.
  for (const row of rows?.split("\n") ?? []) {
    const [key, standing, inherited] = row.split("\t") as [string, string, string];
    standings.set(key, standing ? decodeStanding(standing, now) : null);
    if (inherited) attributes.set(key, decodeAttributes(inherited));
  }
  if (standings.size === winners.length) return { standings, attributes };

  // These lost to a record that was created while the statement waited, which only the next sees.
  const unseen = winners.filter(({ encodedKey }) => !standings.has(encodedKey));
  const later = await upsertRecords(transaction, unseen, inheriting, acceptedAt);
  return { standings: new Map([...standings, ...later.standings]), attributes };
}

/** Writes records again that this transaction has just upserted, with their final itemAttributes. */
export async function rewriteRecords(
  transaction: Transaction,
  winners: Candidate[],
  acceptedAt: Timestamp,
): Promise<void> {
  // Unlike a join, a conflict finds each row by its index whenever the statement was planned.
  const statement = sql`
    INSERT INTO availability (key, location, rank, sellable_quantity, record)
    SELECT key, '', '', 0, record FROM unnest(
      ${textArray(winners.map((winner) => winner.encodedKey))},
      ${textArray(winners.map((winner) => encodeRecord(winner, acceptedAt)))}
    ) AS final (key, record)
    ON CONFLICT (key) DO UPDATE SET record = excluded.record`;
  await queryWithTickets(transaction, statement);
}
