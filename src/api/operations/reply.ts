import type { GraphQLResolveInfo } from "graphql";
import { type RowSize, smallRow } from "../../overload/cost.js";
import {
  type ReplyReservation,
  type Sized,
  SMALL_REPLY_BYTES,
} from "../../overload/reply-reservation.js";
import { hasTime, turn } from "../../overload/scheduler.js";
import { rowWeigher } from "./field-cost.js";

export interface PageSource<Row, Item> {
  first: number;
  /** Up to `first + 1` rows. It may stop at the row that brings their stored size to `maxBytes`. */
  read(maxBytes: number): Promise<Row[]>;
  sizeOf(row: Row): RowSize;
  toItem(row: Row): Item;
}

export interface FittedPage<Row, Item> {
  /** Those of a large page come a few at a time, which lets other work run in between. */
  items: (Item | Promise<Item>)[];
  last: Row | undefined;
  /** Whether rows were left out. */
  hasMore: boolean;
}

interface Fitted<Row> extends Sized {
  rows: Row[];
  weights: number[];
  hasMore: boolean;
}

/** How a resolver makes a list. It keeps the whole reply within its limit, and its memory counted. */
export class Reply {
  constructor(private readonly reservation: ReplyReservation) {}

  /** For rows whose size is known only once they are read. The page ends early where they are large. */
  async page<Row, Item>(
    info: GraphQLResolveInfo,
    source: PageSource<Row, Item>,
  ): Promise<FittedPage<Row, Item>> {
    const weigh = rowWeigher(info);
    const { rows, weights, bytes, hasMore } = await this.reservation.add(async (bytesLeft) => {
      // A row weighs over twice its stored size, so a read that stops short never seems to fit.
      const found = await source.read(Math.max(1, bytesLeft / 2));
      return fit(found, source.first, bytesLeft, (row) => weigh(source.sizeOf(row)));
    });

    const isSmall = bytes <= SMALL_REPLY_BYTES;
    // Look-ups that shared a statement are cheapest to answer together, without a turn each.
    if (isSmall && !hasTime("request")) await turn("request");
    const items = isSmall ? rows.map(source.toItem) : this.inTurns(rows, weights, source.toItem);
    return { items, last: rows.at(-1), hasMore };
  }

  /** For small rows that are known beforehand, one for each id. */
  async build<T>(info: GraphQLResolveInfo, ids: string[], work: () => T | Promise<T>): Promise<T> {
    const weigh = rowWeigher(info);
    const bytes = ids.reduce((sum, id) => sum + weigh(smallRow(id)), 0);
    await this.reservation.add(() => ({ bytes, isCut: false }));
    const result = await work();
    await turn(bytes <= SMALL_REPLY_BYTES ? "request" : "bulk");
    return result;
  }

  /** GraphQL completes an item when its promise resolves, so each few take a turn of their own. */
  private inTurns<Row, Item>(
    rows: Row[],
    weights: number[],
    toItem: (row: Row) => Item,
  ): Promise<Item>[] {
    // An error can end an operation while a page of it is being built. That page goes no further.
    const nextTurn = (): Promise<void> =>
      this.reservation.released ? new Promise(() => {}) : turn("bulk");
    let current = nextTurn();
    let bytes = 0;
    return rows.map((row, index) => {
      if (bytes >= SMALL_REPLY_BYTES) {
        current = current.then(nextTurn);
        bytes = 0;
      }
      bytes += weights[index] as number;
      return current.then(() => toItem(row));
    });
  }
}

/** The rows that fit in `maxBytes`, and always the first. */
function fit<Row>(
  found: Row[],
  first: number,
  maxBytes: number,
  weigh: (row: Row) => number,
): Fitted<Row> {
  const weights: number[] = [];
  let bytes = 0;
  let isCut = false;
  for (const row of found) {
    if (weights.length === first || isCut) break;
    const weight = weigh(row);
    isCut = bytes + weight > maxBytes;
    if (isCut && weights.length > 0) break;
    weights.push(weight);
    bytes += weight;
  }
  const hasMore = isCut || found.length > first;
  return { rows: found.slice(0, weights.length), weights, bytes, hasMore, isCut };
}
