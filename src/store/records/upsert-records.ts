import type { Rank } from "../../availability/freshness.js";
import {
  InheritsTooMuch,
  MOST_INHERITED_BYTES,
  withAttributes,
} from "../../availability/item-attributes.js";
import type { Candidate, StoredRanks } from "../../availability/outcomes.js";
import type { Timestamp } from "../../availability/timestamp.js";
import { sellableQuantity } from "../../availability/window.js";
import type { Transaction } from "../connection/database.js";
import { queryWithTickets } from "../connection/long-parameters.js";
import { sql, textArray } from "../sql.js";
import { decodeAttributes, encodeRecord, FIELDS_BEFORE_ATTRIBUTES } from "./record-format.js";

/** What was stored before an upsert, by encoded key. */
export interface Before {
  ranks: StoredRanks;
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
  const statement = sql`
    WITH offered (key, location, rank, sellable_quantity, record, inherits) AS (
      SELECT * FROM unnest(
        ${textArray(sorted.map((winner) => winner.encodedKey))},
        ${textArray(sorted.map((winner) => winner.update.key.location))},
        ${textArray(sorted.map((winner) => winner.rank))},
        ${textArray(sorted.map((winner) => sellableQuantity(winner.update)))}::numeric[],
        ${textArray(records)},
        ${textArray(sorted.map((winner) => (inherits(winner) ? "t" : null)))}::boolean[])
    ), written AS (
      INSERT INTO availability AS stored (key, location, rank, sellable_quantity, record)
      SELECT key, location, rank, sellable_quantity, record FROM offered
      ON CONFLICT (key) DO UPDATE SET
        previous_rank = stored.rank,
        rank = excluded.rank,
        sellable_quantity = excluded.sellable_quantity,
        record = CASE
          WHEN excluded.key IN (SELECT key FROM offered WHERE inherits)
            AND stored.record NOT LIKE '%,null]'
          -- Cut as text, because PostgreSQL's JSON functions refuse an escaped NUL.
          THEN left(excluded.record, -length('null]')) || regexp_replace(
            substr(stored.record, strpos(stored.record, ']],') + 3), ${FIELDS_BEFORE_ATTRIBUTES}, '')
          ELSE excluded.record END
      WHERE stored.rank < excluded.rank
      RETURNING key, previous_rank AS rank, CASE
        WHEN key IN (SELECT key FROM offered WHERE inherits) AND record NOT LIKE '%,null]'
        THEN record END AS inherited
    ), kept AS (
      -- A locking read gives the latest row, where a plain one gives it as the statement began.
      SELECT latest.*, NULL
      FROM (SELECT key FROM offered EXCEPT SELECT key FROM written) AS rejected,
        LATERAL (SELECT key, rank FROM availability WHERE key = rejected.key FOR SHARE) AS latest
    )
    SELECT bytes AS "inheritedBytes", CASE WHEN bytes <= ${MOST_INHERITED_BYTES} THEN (
      SELECT string_agg(concat(key, chr(9), rank, chr(9), inherited), chr(10))
      FROM (TABLE written UNION ALL TABLE kept) AS before) END AS rows
    FROM (SELECT coalesce(sum(octet_length(inherited)), 0)::float8 AS bytes FROM written) AS total`;
  type Result = { rows: string | null; inheritedBytes: number };
  const [{ rows, inheritedBytes }] = await queryWithTickets<[Result]>(transaction, statement);
  if (inheritedBytes > MOST_INHERITED_BYTES) throw new InheritsTooMuch(inheritedBytes);

  const ranks = new Map<string, Rank | null>();
  const attributes = new Map<string, unknown>();
  // One value and not a row each, which Prisma is slow to decode.
  for (const row of rows?.split("\n") ?? []) {
    const [key, rank, inherited] = row.split("\t") as [string, Rank, string];
    ranks.set(key, rank || null);
    if (inherited) attributes.set(key, decodeAttributes(inherited));
  }
  if (ranks.size === winners.length) return { ranks, attributes };

  // These lost to a record that was created while the statement waited, which only the next sees.
  const unseen = winners.filter(({ encodedKey }) => !ranks.has(encodedKey));
  const later = await upsertRecords(transaction, unseen, inheriting, acceptedAt);
  return { ranks: new Map([...ranks, ...later.ranks]), attributes };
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
