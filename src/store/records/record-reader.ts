import DataLoader from "dataloader";
import { TimedOut } from "../../base/errors.js";
import { KiB, MiB } from "../../base/limits.js";
import {
  matchesFigures,
  matchesKey,
  narrowsFigures,
  narrowsStock,
  type RecordFilter,
} from "../../domain/filter.js";
import { byBytes, decodeKey } from "../../domain/key.js";
import { inTurns } from "../../overload/scheduler.js";
import type { Lanes } from "../connection/lanes.js";
import { type KeyRange, keyRange, NOT_RETIRED } from "../filter-sql.js";
import { withinBytes } from "../sql.js";
import { type LimitedRange, type RangeRows, readRanges } from "./read-ranges.js";
import { bytesOfRow, decodeFigures, type RecordRow, storedBytes } from "./record-format.js";
import { BY_KEY, isScan, type RecordQuery, readInLane, selectMatches } from "./select-records.js";

/** Beyond these, a look-up would read much more than the page that it returns. */
const MAX_PRODUCTS = 10;
const MAX_PRODUCT_LOCATION_PAIRS = 200;

/** A look-up that needs more than this gets a statement of its own. */
const RANGE_BYTES = 256 * KiB;

const SIFT_STEP = { limit: 2_000, maxBytes: MiB };

/**
 * Reads current records. Concurrent look-ups by product share one statement. A look-up only joins
 * a statement that is not yet sent, and nothing is cached, so it sees every earlier commit.
 */
export class RecordReader {
  private readonly lookups = new DataLoader<LimitedRange, RangeRows>(
    (lookups) => this.readBatch(lookups),
    { cache: false, maxBatchSize: 500, batchScheduleFn: (send) => setImmediate(send) },
  );

  constructor(private readonly lanes: Lanes) {}

  async find(query: RecordQuery): Promise<RecordRow[]> {
    const { scope, filter } = query;
    if (filter.locations[scope]?.size === 0) return [];
    return (await this.lookUp(query)) ?? (filter.figure ? this.sift(query) : this.select(query));
  }

  private select(query: RecordQuery): Promise<RecordRow[]> {
    return readInLane(this.lanes, isScan(query.scope, query.filter), (asScan) =>
      withinBytes(selectMatches(query, asScan), BY_KEY, query.maxBytes),
    );
  }

  /** SQL lets pass the rows whose figure it cannot tell, so a page may take several statements. */
  private async sift(query: RecordQuery): Promise<RecordRow[]> {
    const deadline = performance.now() + this.lanes.scans.timeoutMs;
    const found: RecordRow[] = [];
    let bytes = 0;
    const isFull = (): boolean => found.length === query.limit || bytes >= query.maxBytes;
    for (let next = query; performance.now() < deadline; ) {
      const rows = await this.select(next);
      await inTurns("bulk", rows, bytesOfRow, (row) => {
        if (isFull() || !matchesFigures(query.filter, decodeFigures(row))) return;
        found.push(row);
        bytes += bytesOfRow(row);
      });
      if (isFull() || (rows.length < next.limit && storedBytes(rows) < next.maxBytes)) return found;
      next = { ...query, ...SIFT_STEP, after: rows.at(-1)?.key };
    }
    throw new TimedOut("The read took too long. Try again, or name some products or locations.");
  }

  /** Null where the query needs a statement of its own. */
  private async lookUp(query: RecordQuery): Promise<RecordRow[] | null> {
    const { filter, limit } = query;
    const ranges = lookupRanges(query);
    if (!ranges) return null;

    const found: RecordRow[] = [];
    const matches = rowMatcher(filter);
    const loads = ranges.map(({ from, to }) => this.lookups.load({ from, to, limit }));
    for (const { rows, isWhole } of await Promise.all(loads)) {
      for (const row of rows) {
        if (matches(row) && found.push(row) === limit) return found;
      }
      if (!isWhole) return null;
    }
    return found;
  }

  private async readBatch(lookups: readonly LimitedRange[]): Promise<RangeRows[]> {
    const found = await readRanges(this.lanes.lookups, lookups, NOT_RETIRED, RANGE_BYTES);
    return lookups.map((_, index) => found[index] ?? { rows: [], isWhole: false });
  }
}

/** Decodes no more than it must. The ranges already say the products and the locations. */
function rowMatcher(filter: RecordFilter): (row: RecordRow) => boolean {
  const [byStock, byFigures] = [narrowsStock(filter), narrowsFigures(filter)];
  return (row) =>
    (!byStock || matchesKey(filter, decodeKey(row.key))) &&
    (!byFigures || matchesFigures(filter, decodeFigures(row)));
}

function lookupRanges({ scope, filter, after }: RecordQuery): KeyRange[] | null {
  const { productIds } = filter;
  const locations = filter.locations[scope];
  if (!productIds || after || filter.productWords) return null;
  const tooMany = locations
    ? productIds.size * locations.size > MAX_PRODUCT_LOCATION_PAIRS
    : productIds.size > MAX_PRODUCTS;
  if (tooMany) return null;

  const ranges = [...productIds].flatMap((productId) =>
    locations
      ? [...locations].map((location) => keyRange(scope, productId, location))
      : [keyRange(scope, productId)],
  );
  return ranges.sort((a, b) => byBytes(a.from, b.from));
}
