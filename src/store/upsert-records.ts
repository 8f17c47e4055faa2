import type { Rank } from "../availability/freshness.js";
import type { Candidate, StoredRanks } from "../availability/outcomes.js";
import type { Timestamp } from "../availability/timestamp.js";
import { sellableQuantity } from "../availability/window.js";
import type { Transaction } from "./database.js";
import { encodeRecord } from "./record-format.js";
import { lines } from "./sql.js";

/**
 * Stores each winner that outranks its record, and locks every record until the commit.
 * Returns the ranks that were stored before.
 */
export async function upsertRecords(
  transaction: Transaction,
  winners: Candidate[],
  acceptedAt: Timestamp,
): Promise<StoredRanks> {
  // Writers that lock in the same order cannot deadlock.
  const sorted = winners.toSorted((a, b) => (a.encodedKey < b.encodedKey ? -1 : 1));
  const [{ ranks }] = await transaction.$queryRaw<[{ ranks: string | null }]>`
    WITH offered (key, location, rank, sellable_quantity, record) AS (
      SELECT * FROM unnest(
        ${lines(sorted.map((winner) => winner.encodedKey))},
        ${lines(sorted.map((winner) => winner.update.key.location))},
        ${lines(sorted.map((winner) => winner.rank))},
        ${lines(sorted.map((winner) => sellableQuantity(winner.update)))}::numeric[],
        ${lines(sorted.map((winner) => encodeRecord(winner, acceptedAt)))})
    ), written AS (
      INSERT INTO availability AS stored (key, location, rank, sellable_quantity, record)
      SELECT * FROM offered
      ON CONFLICT (key) DO UPDATE SET
        previous_rank = stored.rank,
        rank = excluded.rank,
        sellable_quantity = excluded.sellable_quantity,
        record = excluded.record
      WHERE stored.rank < excluded.rank
      RETURNING key, previous_rank AS rank
    ), kept AS (
      -- A locking read gives the latest row, where a plain one gives it as the statement began.
      SELECT latest.* FROM (SELECT key FROM offered EXCEPT SELECT key FROM written) AS rejected,
        LATERAL (SELECT key, rank FROM availability WHERE key = rejected.key FOR SHARE) AS latest
    )
    SELECT string_agg(concat(key, chr(9), rank), chr(10)) AS ranks
    FROM (TABLE written UNION ALL TABLE kept) AS before`;

  const before = new Map<string, Rank | null>();
  // One value and not a row each, which Prisma is slow to decode.
  for (const line of ranks?.split("\n") ?? []) {
    const [key, rank] = line.split("\t") as [string, Rank];
    before.set(key, rank || null);
  }
  if (before.size === winners.length) return before;

  // These lost to a record that was created while the statement waited, which only the next sees.
  const unseen = winners.filter(({ encodedKey }) => !before.has(encodedKey));
  return new Map([...before, ...(await upsertRecords(transaction, unseen, acceptedAt))]);
}
