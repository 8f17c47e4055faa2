import type { Logger } from "pino";
import type { Change, LogSegment } from "../availability/change.js";
import { type Cursor, cursorExpired, sameCursor } from "../availability/cursor.js";
import { type ChangeFilter, EVERYTHING, matchesChange } from "../availability/filter.js";
import { hasCode } from "../errors.js";
import type { Database } from "../store/database.js";
import { readChanges } from "../store/read-changes.js";
import { Forerunners } from "./forerunners.js";
import { LiveQueue } from "./live-queue.js";
import { Routes } from "./routes.js";

const POLL_MS = 200;
const PAGE_SIZE = 500;

/** Follows the end of the log once for the whole process, while anyone is listening. */
export class Tail {
  readonly routes = new Routes();
  private readonly forerunners = new Forerunners();
  /** The last change routed. Null while there are no queues. */
  private cursor: Cursor | null = null;
  private readonly poll = setInterval(() => this.wake(), POLL_MS);
  private reading: Promise<void> | null = null;
  private mayBeBehind = false;
  private failing = false;
  /** When the tail last knew itself to be at the head of the log. */
  private currentAt = performance.now();

  constructor(
    private readonly database: Database,
    private readonly log: Logger,
  ) {}

  /** How long subscribers may have been waiting for a change that is already committed. */
  get lagSeconds(): number {
    return this.cursor ? (performance.now() - this.currentAt) / 1000 : 0;
  }

  /** Opens a queue at the tail's place. An idle tail starts from `head`, which was just read. */
  attach(filter: ChangeFilter, head: Cursor): LiveQueue {
    if (!this.cursor) {
      this.cursor = head;
      this.currentAt = performance.now();
      this.wake();
    }
    const queue = new LiveQueue(filter, this.cursor.position);
    this.routes.add(queue);
    return queue;
  }

  /** Notes how far a queue's subscriber has read from the table. */
  reached(queue: LiveQueue, cursor: Cursor): void {
    if (queue.ended || !this.cursor || cursor.position <= this.cursor.position) return;
    this.forerunners.set(queue, cursor);
  }

  detach(queue: LiveQueue, failure?: Error): void {
    if (queue.ended) return;
    queue.end(failure);
    this.routes.delete(queue);
    this.forerunners.delete(queue);
    if (this.routes.all.size === 0) this.cursor = null;
  }

  /** Takes this process's own commit, which saves reading it back where it is next in the log. */
  offer({ after, changes }: LogSegment): void {
    if (this.cursor && sameCursor(this.cursor, after)) this.route(changes);
    else this.wake();
  }

  /** Reads whatever is new in the log. */
  wake(): void {
    if (!this.cursor) return;
    this.mayBeBehind = true;
    this.reading ??= this.catchUp();
  }

  async close(): Promise<void> {
    clearInterval(this.poll);
    this.cursor = null;
    await this.reading;
  }

  private async catchUp(): Promise<void> {
    while (this.cursor && this.mayBeBehind) {
      this.mayBeBehind = false;
      const after = this.cursor;
      await this.readPage(after).catch((error) => this.onFailure(after, error));
    }
    this.reading = null;
  }

  private async readPage(after: Cursor): Promise<void> {
    const started = performance.now();
    const pastTheHead = this.forerunners.beforeRead();
    const page = await readChanges(this.database, { filter: EVERYTHING, after, first: PAGE_SIZE });
    for (const queue of pastTheHead(page.head)) this.detach(queue, cursorExpired());
    this.failing = false;
    if (page.hasNextPage) this.mayBeBehind = true;
    else this.currentAt = started;

    // Meanwhile the tail may have taken offers, or stopped and started elsewhere.
    const now = this.cursor;
    if (!now) return;
    const seen = page.changes.findIndex((change) => sameCursor(change.cursor, now));
    if (seen >= 0 || sameCursor(after, now)) this.route(page.changes.slice(seen + 1));
  }

  private onFailure(after: Cursor, err: Error): void {
    if (!hasCode(err, "CURSOR_EXPIRED")) {
      if (!this.failing) this.log.warn({ err }, "Cannot read the change log: updates are delayed");
      this.failing = true;
      this.mayBeBehind = false;
    } else if (this.cursor === after) {
      this.log.error("The change log lost this replica's position: ending its subscriptions");
      for (const queue of this.routes.all) this.detach(queue, err);
    }
  }

  private route(changes: Change[]): void {
    for (const queue of this.forerunners.overtake(changes)) this.detach(queue, cursorExpired());
    for (const change of changes) {
      if (!this.cursor) return;
      this.cursor = change.cursor;
      this.deliver(change, this.routes.forProduct(change.record.key.productId));
      this.deliver(change, this.routes.anyProduct);
    }
  }

  private deliver(change: Change, queues: ReadonlySet<LiveQueue> | undefined): void {
    if (!queues) return;
    for (const queue of queues) {
      if (!matchesChange(queue.filter, change)) continue;
      queue.push(change);
      // Its subscriber goes on from the table, at its own pace.
      if (queue.full) this.detach(queue);
    }
  }
}
