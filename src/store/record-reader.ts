import DataLoader from "dataloader";
import { matchesRecord } from "../availability/filter.js";
import type { AvailabilityRecord } from "../availability/record.js";
import type { Database } from "./database.js";
import { byBytes, type KeyRange, keyRange } from "./filter-sql.js";
import { decodeRecord, type RecordRow } from "./record-format.js";
import { type RecordQuery, selectRecords } from "./select-records.js";
import { sql } from "./sql.js";

interface Lookup extends KeyRange {
  limit: number;
}

/** Beyond these, a look-up would read much more than the page that it returns. */
const MOST_PRODUCTS = 10;
const MOST_PRODUCT_LOCATION_PAIRS = 200;

/**
 * Reads current records. Concurrent look-ups by product share one statement. A look-up only joins
 * a statement that is not yet sent, and nothing is cached, so it sees every earlier commit.
 */
export class RecordReader {
  private readonly lookups = new DataLoader<Lookup, RecordRow[]>(
    (lookups) => this.readRanges(lookups),
    { cache: false, maxBatchSize: 500, batchScheduleFn: (send) => setImmediate(send) },
  );

  constructor(private readonly database: Database) {}

  async find(query: RecordQuery): Promise<AvailabilityRecord[]> {
    if (query.filter.locations[query.scope]?.size === 0) return [];
    const found = await this.lookUp(query);
    return found ?? (await this.database.query<RecordRow>(selectRecords(query))).map(decodeRecord);
  }

  /** Null where the query needs a statement of its own. */
  private async lookUp(query: RecordQuery): Promise<AvailabilityRecord[] | null> {
    const { filter, limit } = query;
    const ranges = lookupRanges(query);
    if (!ranges) return null;

    const records: AvailabilityRecord[] = [];
    const loads = ranges.map(({ from, to }) => this.lookups.load({ from, to, limit }));
    for (const rows of await Promise.all(loads)) {
      for (const row of rows) {
        const record = decodeRecord(row);
        if (matchesRecord(filter, record) && records.push(record) === limit) return records;
      }
      // The range was cut short, and its unread rows may match.
      if (rows.length === limit) return null;
    }
    return records;
  }

  private async readRanges(lookups: readonly Lookup[]): Promise<RecordRow[][]> {
    const rows = await this.database.query<RecordRow & { index: number }>(sql`
      SELECT ordinal::int - 1 AS index, found.* FROM unnest(
        ${lookups.map(({ from }) => from)}::text[],
        ${lookups.map(({ to }) => to)}::text[],
        ${lookups.map(({ limit }) => limit)}::int[]
      ) WITH ORDINALITY AS wanted (low, high, most, ordinal), LATERAL (
        SELECT key, record FROM availability WHERE key > low AND key < high ORDER BY key LIMIT most
      ) AS found
      ORDER BY ordinal, key`);
    const results = lookups.map((): RecordRow[] => []);
    for (const row of rows) results[row.index]?.push(row);
    return results;
  }
}

function lookupRanges({ scope, filter, after }: RecordQuery): KeyRange[] | null {
  const { productIds } = filter;
  const locations = filter.locations[scope];
  if (!productIds || after) return null;
  const tooMany = locations
    ? productIds.size * locations.size > MOST_PRODUCT_LOCATION_PAIRS
    : productIds.size > MOST_PRODUCTS;
  if (tooMany) return null;

  const ranges = [...productIds].flatMap((productId) =>
    locations
      ? [...locations].map((location) => keyRange(scope, productId, location))
      : [keyRange(scope, productId)],
  );
  return ranges.sort((a, b) => byBytes(a.from, b.from));
}
