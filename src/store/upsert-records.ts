import type { Rank } from "../availability/freshness.js";
import type { Candidate } from "../availability/outcomes.js";
import type { Timestamp } from "../availability/timestamp.js";
import { sellableQuantity } from "../availability/window.js";
import type { Transaction } from "./database.js";
import { encodeRecord } from "./record-format.js";
import { lines } from "./sql.js";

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
  const [{ replaced }] = await transaction.$queryRaw<[{ replaced: string | null }]>`
    WITH written AS (
      INSERT INTO availability AS stored (key, location, rank, sellable_quantity, record)
      SELECT * FROM unnest(
        ${lines(keys)},
        ${lines(sorted.map((winner) => winner.update.key.location))},
        ${lines(sorted.map((winner) => winner.rank))},
        ${lines(sorted.map((winner) => sellableQuantity(winner.update)))}::numeric[],
        ${lines(sorted.map((winner) => encodeRecord(winner, acceptedAt)))})
      ON CONFLICT (key) DO UPDATE SET
        previous_rank = stored.rank,
        rank = excluded.rank,
        sellable_quantity = excluded.sellable_quantity,
        record = excluded.record
      WHERE stored.rank < excluded.rank
      RETURNING key, previous_rank
    )
    SELECT string_agg(concat(key, chr(9), previous_rank), chr(10)) AS replaced FROM written`;

  const before = new Map<string, Rank>();
  const rejected = new Set(keys);
  // One value and not a row each, which Prisma is slow to decode.
  for (const line of replaced?.split("\n") ?? []) {
    const [key, rank] = line.split("\t") as [string, Rank];
    rejected.delete(key);
    if (rank) before.set(key, rank);
  }
  if (rejected.size === 0) return before;

  // A second statement, since the first one's snapshot may predate the commit that it waited for.
  const kept = await transaction.$queryRaw<{ key: string; rank: Rank }[]>`
    SELECT key, (SELECT rank FROM availability WHERE key = rejected.key)
    FROM unnest(${lines([...rejected])}) AS rejected (key)`;
  for (const { key, rank } of kept) before.set(key, rank);
  return before;
}
