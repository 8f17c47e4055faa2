import type { FeedItem } from "../availability/change.js";
import type { Cursor } from "../availability/cursor.js";
import type { ChangeFilter } from "../availability/filter.js";
import { ServiceError } from "../errors.js";
import { untilAvailable } from "../loops.js";
import type { Database } from "../store/database.js";
import { readChanges } from "../store/read-changes.js";
import { readSnapshot } from "../store/read-snapshot.js";
import type { Backlog, Backlogs } from "./backlog.js";
import type { LiveQueue } from "./live-queue.js";
import type { Tail } from "./tail.js";

export type Start = "now" | "snapshot" | Cursor;

export interface SubscriberContext {
  database: Database;
  tail: Tail;
  backlogs: Backlogs;
  readHead(): Promise<Cursor>;
  onClose(subscriber: Subscriber): void;
}

const PAGE_SIZE = 500;
const DONE = { done: true, value: undefined } as const;

/**
 * A position in the log. It reads from the table until it meets its live queue, and goes back to
 * the table if that fills. Written out because an idle generator cannot be ended from outside.
 */
export class Subscriber implements AsyncIterableIterator<FeedItem> {
  /** All that matches up to here has been sent. Null until the start has been. */
  private cursor: Cursor | null;
  private live: LiveQueue | null = null;
  private hasBacklog = false;
  private closed = false;
  private reading: AbortController | null = null;

  constructor(
    private readonly context: SubscriberContext,
    private readonly filter: ChangeFilter,
    private readonly start: Start,
  ) {
    this.cursor = typeof start === "string" ? null : start;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<FeedItem>> {
    try {
      while (!this.closed) {
        const { cursor, live } = this;
        if (live?.failure) throw live.failure;
        if (this.hasBacklog) {
          const item = this.takeFromBacklog();
          if (item) return this.send(item);
        } else if (!cursor) {
          await this.begin();
        } else if (!live || cursor.position < live.after) {
          await this.load(() => this.readPage(cursor));
        } else {
          const change = live.shift();
          if (change) {
            // The table may have taken this subscriber ahead of the tail.
            if (change.cursor.position > cursor.position) return this.send(change);
          } else if (live.ended) this.live = null;
          else await live.activity();
        }
      }
    } catch (error) {
      const wanted = !this.closed;
      await this.return();
      if (wanted) throw error;
    }
    return DONE;
  }

  async return(): Promise<IteratorResult<FeedItem>> {
    this.closed = true;
    this.reading?.abort();
    if (this.live) this.context.tail.detach(this.live);
    this.context.backlogs.release(this);
    this.context.onClose(this);
    return DONE;
  }

  private send(item: FeedItem): IteratorResult<FeedItem> {
    this.cursor = item.cursor ?? this.cursor;
    return { done: false, value: item };
  }

  private async begin(): Promise<void> {
    if (this.start === "snapshot") return this.load(() => this.readSnapshot());
    // Not retried: "now" would move, past updates that the caller expects.
    this.cursor = await this.context.readHead();
    this.reached(this.cursor, true);
  }

  private async load(read: () => Promise<Backlog>): Promise<void> {
    this.reading = new AbortController();
    const { signal } = this.reading;
    await this.context.backlogs.load(this, () => untilAvailable(read, signal), signal);
    this.reading = null;
    this.hasBacklog = true;
  }

  private async readSnapshot(): Promise<Backlog> {
    const { records, head } = await readSnapshot(this.context.database, this.filter);
    this.reached(head, true);
    const items = (this.filter.transitions?.size === 0 ? [] : records).reverse().map(
      (record, index): FeedItem => ({
        cursor: index === 0 ? head : null,
        record,
        previousSellableQuantity: null,
        transition: null,
      }),
    );
    return { items, end: head };
  }

  private async readPage(after: Cursor): Promise<Backlog> {
    const query = { filter: this.filter, after, first: PAGE_SIZE };
    const { changes, end, hasNextPage } = await readChanges(this.context.database, query);
    this.reached(end, !hasNextPage);
    return { items: changes.reverse(), end };
  }

  /** Joins the tail before the backlog is sent, or a busy log would always have moved on. */
  private reached(cursor: Cursor, isHead: boolean): void {
    if (this.closed) return;
    if (isHead) this.live ??= this.context.tail.attach(this.filter, cursor);
    if (this.live) this.context.tail.reached(this.live, cursor);
  }

  private takeFromBacklog(): FeedItem | undefined {
    const item = this.context.backlogs.take(this);
    if (item) return item;

    this.hasBacklog = false;
    // A dropped page is read again from the cursor. Half a snapshot cannot be.
    this.cursor = this.context.backlogs.release(this) ?? this.cursor;
    if (this.cursor) return undefined;
    throw new ServiceError("UNAVAILABLE", "The snapshot was read too slowly. Subscribe again.");
  }
}
