import type { Rank } from "../availability/freshness.js";
import type { Candidate } from "../availability/outcomes.js";
import type { Timestamp } from "../availability/timestamp.js";
import { sellableQuantity } from "../availability/window.js";
import type { Transaction } from "./database.js";
import { encodeRecord } from "./record-format.js";

/**
 * Stores each winner that outranks its record, and locks every record until the commit.
 * Returns the ranks that were stored before, for the keys that had one.
 */
export async function upsertRecords(
  transaction: Transaction,
  winners: Candidate[],
  acceptedAt: Timestamp,
): Promise<Map<string, Rank>> {
  // Writers that lock in the same order cannot deadlock.
  const sorted = winners.toSorted((a, b) => (a.encodedKey < b.encodedKey ? -1 : 1));
  const keys = sorted.map((winner) => winner.encodedKey);
  const written = await transaction.$queryRaw<{ key: string; rank: Rank | null }[]>`
    INSERT INTO availability AS stored (key, location, rank, sellable_quantity, record)
    SELECT * FROM unnest(
      ${keys}::text[],
      ${sorted.map((winner) => winner.update.key.location)}::text[],
      ${sorted.map((winner) => winner.rank)}::text[],
      ${sorted.map((winner) => sellableQuantity(winner.update))}::numeric[],
      ${sorted.map((winner) => encodeRecord(winner, acceptedAt))}::text[])
    ON CONFLICT (key) DO UPDATE SET
      previous_rank = stored.rank,
      rank = excluded.rank,
      sellable_quantity = excluded.sellable_quantity,
      record = excluded.record
    WHERE stored.rank < excluded.rank
    RETURNING key, previous_rank AS rank`;

  const before = new Map<string, Rank>();
  const rejected = new Set(keys);
  for (const { key, rank } of written) {
    rejected.delete(key);
    if (rank !== null) before.set(key, rank);
  }
  if (rejected.size === 0) return before;

  // A second statement, since the first one's snapshot may predate the commit that it waited for.
  const kept = await transaction.$queryRaw<{ key: string; rank: Rank }[]>`
    SELECT key, (SELECT rank FROM availability WHERE key = rejected.key)
    FROM unnest(${[...rejected]}::text[]) AS rejected (key)`;
  for (const { key, rank } of kept) before.set(key, rank);
  return before;
}
