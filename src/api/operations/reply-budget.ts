import type { GraphQLResolveInfo } from "graphql";
import { TimedOut } from "../../base/errors.js";
import { checkLimit, KiB, LIMITS, MiB } from "../../base/limits.js";
import type { Hold } from "../../overload/byte-budget.js";
import { type Capacity, MAX_WAIT_MS } from "../../overload/capacity.js";
import type { RowSize } from "../../overload/footprint.js";
import { hasTime, turn } from "../../overload/scheduler.js";
import type { Release } from "../../overload/semaphore.js";
import { rowWeigher } from "./row-weight.js";

export interface PageSource<Row, Item> {
  first: number;
  /** Up to `first + 1` rows. It may stop at the row that brings their stored size to `maxBytes`. */
  read(maxBytes: number): Promise<Row[]>;
  sizeOf(row: Row): RowSize;
  toItem(row: Row): Item;
}

export interface BudgetedPage<Row, Item> {
  /** Those of a large page come a few at a time, which lets other work run in between. */
  items: (Item | Promise<Item>)[];
  last: Row | undefined;
  /** Whether rows were left out. */
  hasMore: boolean;
}

interface Fitted<Row> {
  rows: Row[];
  weights: number[];
  bytes: number;
  hasMore: boolean;
  isOverBudget: boolean;
}

/** An operation whose rows weigh more than this needs a place among the large replies. */
const ORDINARY_BYTES = 4 * MiB;
/** A few milliseconds of execution. */
const STEP_BYTES = 64 * KiB;
/** Each page holds an item even once the budget is spent, but only up to this. */
const HARD_LIMIT_BYTES = 1.5 * LIMITS.replyBytes;

/**
 * What one operation may read and turn into a reply. A page is first read on the hope that it is
 * ordinary. If it is not, it is let go and read again in a place of its own, so that nothing large
 * is held during a wait.
 */
export class ReplyBudget {
  private used = 0;
  private readonly hold: Hold;
  /** Set once the operation is large: its wait for a place, and then its reads, one at a time. */
  private largeReads: Promise<unknown> | null = null;
  private readonly permits: Release[] = [];
  private released = false;

  constructor(
    private readonly capacity: Capacity,
    private readonly client: string | null,
    private readonly hasClientLeft = (): boolean => false,
  ) {
    this.hold = capacity.budgets.pages.hold(client);
  }

  async page<Row, Item>(
    info: GraphQLResolveInfo,
    source: PageSource<Row, Item>,
  ): Promise<BudgetedPage<Row, Item>> {
    const weigh = rowWeigher(info);
    const read = async (limit: number): Promise<Fitted<Row>> => {
      // A row weighs over twice its stored size, so a read that stops short never seems to fit.
      const rows = await source.read(Math.max(1, (limit - this.used) / 2));
      return fit(rows, source.first, limit - this.used, (row) => weigh(source.sizeOf(row)));
    };
    const { rows, weights, bytes, hasMore } =
      (await this.readOrdinary(read)) ?? (await this.readLarge(read));

    const isSmall = bytes <= STEP_BYTES;
    // Look-ups that shared a statement are cheapest to answer together, without a turn each.
    if (isSmall && !hasTime("request")) await turn("request");
    const items = isSmall
      ? rows.map(source.toItem)
      : inSteps(rows, weights, source, () => this.nextStep());
    return { items, last: rows.at(-1), hasMore };
  }

  /** For a result whose size is known beforehand: makes room for it, and only then builds it. */
  async build<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    const room = async (): Promise<Fitted<never>> => ({
      rows: [],
      weights: [],
      bytes,
      hasMore: false,
      isOverBudget: false,
    });
    if (!(await this.readOrdinary(room))) await this.readLarge(room);
    const result = await work();
    await turn(bytes <= STEP_BYTES ? "request" : "bulk");
    return result;
  }

  /** Call it once the reply is text. */
  release(): void {
    this.released = true;
    this.hold.release();
    for (const release of this.permits.splice(0)) release();
  }

  /** An error can end an operation while a page of it is being built. That page goes no further. */
  private nextStep(): Promise<void> {
    return this.released ? new Promise(() => {}) : turn("bulk");
  }

  private checkWanted(): void {
    if (this.released || this.hasClientLeft()) throw new TimedOut("The operation has ended.");
  }

  private async readOrdinary<Row>(
    read: (limit: number) => Promise<Fitted<Row>>,
  ): Promise<Fitted<Row> | null> {
    if (this.largeReads) return null;
    const page = await read(ORDINARY_BYTES);
    const total = this.used + page.bytes;
    if (this.largeReads || page.isOverBudget || total > ORDINARY_BYTES) return null;
    const canBeSent = total <= STEP_BYTES || this.capacity.budgets.unsent.hasRoom(total);
    if (!canBeSent || !this.hold.tryResize(total)) return null;
    this.used = total;
    return page;
  }

  private readLarge<Row>(read: (limit: number) => Promise<Fitted<Row>>): Promise<Fitted<Row>> {
    const reading = (this.largeReads ?? this.takePlace()).then(async () => {
      this.checkWanted();
      const page = await read(LIMITS.replyBytes);
      this.used += page.bytes;
      checkLimit("bytes in the first items of all pages", this.used, HARD_LIMIT_BYTES);
      return page;
    });
    this.largeReads = reading.then(() => {});
    // The failure reaches the caller through `reading`.
    this.largeReads.catch(() => {});
    return reading;
  }

  private async takePlace(): Promise<void> {
    this.checkWanted();
    const deadline = AbortSignal.timeout(MAX_WAIT_MS);
    this.keep(await this.capacity.largeRepliesOfClient.acquire(this.client));
    this.keep(await this.capacity.largeReplies.acquire());
    await this.capacity.budgets.unsent.waitForRoom(LIMITS.replyBytes, deadline).catch(() => {
      throw new TimedOut("Too many large replies are being sent. It is safe to retry.");
    });
  }

  private keep(permit: Release): void {
    this.permits.push(permit);
    if (this.released) this.release();
    this.checkWanted();
  }
}

/** The rows that fit in `room`, and always the first. */
function fit<Row>(
  found: Row[],
  first: number,
  room: number,
  weigh: (row: Row) => number,
): Fitted<Row> {
  const weights: number[] = [];
  let bytes = 0;
  let isOverBudget = false;
  for (const row of found) {
    if (weights.length === first || isOverBudget) break;
    const weight = weigh(row);
    isOverBudget = bytes + weight > room;
    if (isOverBudget && weights.length > 0) break;
    weights.push(weight);
    bytes += weight;
  }
  const hasMore = isOverBudget || found.length > first;
  return { rows: found.slice(0, weights.length), weights, bytes, hasMore, isOverBudget };
}

/** GraphQL completes an item when its promise resolves, so each step takes a turn of its own. */
function inSteps<Row, Item>(
  rows: Row[],
  weights: number[],
  { toItem }: PageSource<Row, Item>,
  nextStep: () => Promise<void>,
): Promise<Item>[] {
  let step = nextStep();
  let bytes = 0;
  return rows.map((row, index) => {
    if (bytes >= STEP_BYTES) {
      step = step.then(nextStep);
      bytes = 0;
    }
    bytes += weights[index] as number;
    return step.then(() => toItem(row));
  });
}
