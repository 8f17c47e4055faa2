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
          await this.readPage(cursor);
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
    this.context.backlogs.delete(this);
    this.context.onClose(this);
    return DONE;
  }

  private send(item: FeedItem): IteratorResult<FeedItem> {
    this.cursor = item.cursor ?? this.cursor;
    return { done: false, value: item };
  }

  private async begin(): Promise<void> {
    if (this.start === "now") {
      // Not retried: "now" would move, past updates that the caller expects.
      this.hold({ items: [], end: await this.context.readHead() }, true);
      return;
    }
    const { records, head } = await this.read(() =>
      readSnapshot(this.context.database, this.filter),
    );
    const items = (this.filter.transitions?.size === 0 ? [] : records).reverse().map(
      (record, index): FeedItem => ({
        cursor: index === 0 ? head : null,
        record,
        previousSellableQuantity: null,
        transition: null,
      }),
    );
    this.hold({ items, end: head }, true);
  }

  private async readPage(after: Cursor): Promise<void> {
    const query = { filter: this.filter, after, first: PAGE_SIZE };
    const page = await this.read(() => readChanges(this.context.database, query));
    this.hold({ items: page.changes.reverse(), end: page.end }, !page.hasNextPage);
  }

  private async read<T>(work: () => Promise<T>): Promise<T> {
    this.reading = new AbortController();
    const result = await untilAvailable(work, this.reading.signal);
    this.reading = null;
    return result;
  }

  /** Joins the tail before the backlog is sent, or a busy log would always have moved on. */
  private hold(backlog: Backlog, reachesHead: boolean): void {
    if (this.closed) return;
    if (reachesHead) this.live ??= this.context.tail.attach(this.filter, backlog.end);
    if (this.live) this.context.tail.reached(this.live, backlog.end);
    this.context.backlogs.set(this, backlog);
    this.hasBacklog = true;
  }

  private takeFromBacklog(): FeedItem | undefined {
    const backlog = this.context.backlogs.get(this);
    const item = backlog?.items.pop();
    if (item) return item;

    this.hasBacklog = false;
    this.context.backlogs.delete(this);
    // A dropped page is read again from the cursor. Half a snapshot cannot be.
    this.cursor = backlog?.end ?? this.cursor;
    if (this.cursor) return undefined;
    throw new ServiceError("UNAVAILABLE", "The snapshot was read too slowly. Subscribe again.");
  }
}
