import { hasCode } from "../base/errors.js";
import { MiB } from "../base/limits.js";
import type { Cursor } from "../domain/cursor.js";
import { type ChangeFilter, matchesChange } from "../domain/filter.js";
import { turn } from "../overload/scheduler.js";
import type { Queryable } from "../store/connection/lanes.js";
import { type ChangePage, decodeFeedRow, readChanges } from "../store/log/read-changes.js";
import type { WebhookLease } from "../store/webhook-state/lease.js";
import { readChangesAt, readFloor } from "../store/webhook-state/read-log.js";
import {
  changesMessage,
  ENVELOPE_BYTES,
  formatChange,
  gapMessage,
  isGap,
  type Message,
  newDraft,
} from "./message.js";

/** One read serves several messages. */
const PAGE = { first: 500, maxBytes: MiB };

/** Turns the log that follows a lease's cursor into messages. */
export class Outbox {
  /** The last read, less the rows that have gone into messages. */
  private page: ChangePage | null = null;

  constructor(
    private readonly database: Queryable,
    private readonly webhook: { name: string; filter: ChangeFilter; maxMessageBytes: number },
    private readonly lease: WebhookLease,
  ) {}

  /**
   * The message to send, which it makes the lease's pending one. It moves the lease's cursor over
   * changes that the filter leaves out, and then says why there is no message.
   */
  async next(): Promise<Message | "no match" | "caught up"> {
    const { lease } = this;
    const message = (await this.rebuildPending()) ?? (await this.build());
    lease.pending = typeof message === "string" ? null : message.pending;
    // An edited filter can leave nothing of the message that was failing.
    if (message === "caught up") lease.failures = 0;
    return message;
  }

  /** Halves the size of messages from `refused` on, which is made again from the log. */
  async halve(refused: Message): Promise<void> {
    await this.lease.limitMessageBytes(Math.floor(refused.body.length / 2));
    this.lease.pending = null;
    this.page = null;
  }

  /** What stands in for a message of one change. It is the same at each attempt, so is not saved. */
  gapFor({ pending, body }: Message): Message {
    const [{ availabilityId }] = JSON.parse(body.toString()).data.changes;
    return gapMessage(this.webhook.name, pending, this.lease.cursor, availabilityId);
  }

  private get maxBytes(): number {
    return Math.min(this.webhook.maxMessageBytes, this.lease.maxMessageBytes ?? Infinity);
  }

  /**
   * The saved message, if it would be sent exactly as it was. One that has been pruned, filtered
   * out or formatted by another release, or is now too large, is made again from the cursor.
   */
  private async rebuildPending(): Promise<Message | null> {
    const { pending, cursor } = this.lease;
    const { name, filter } = this.webhook;
    if (!pending) return null;
    // A gap has one form in every release, so it keeps the id that it was saved with.
    if (isGap(pending)) return { ...gapMessage(name, pending, cursor), pending };
    const rows = await readChangesAt(this.database, pending.positions);
    const wanted = rows.filter((row) => matchesChange(filter, decodeFeedRow(row)));
    const message = changesMessage(name, pending, wanted.map(formatChange));
    const fits = message.body.length <= this.maxBytes || wanted.length === 1;
    return fits && message.pending.id === pending.id ? message : null;
  }

  private async build(): Promise<Message | "no match" | "caught up"> {
    const after = this.lease.cursor;
    const page = this.page ?? (await this.read(after));
    if (!page) {
      const floor = await readFloor(this.database);
      return gapMessage(this.webhook.name, newDraft([], floor), after);
    }
    if (page.rows.length === 0) {
      this.page = null;
      this.lease.cursor = page.end;
      return page.hasNextPage ? "no match" : "caught up";
    }
    await turn("bulk");
    const message = this.cutMessage(page, after);
    // An emptied page at the head is kept, so that the next call says "caught up" without a read.
    this.page = page.rows.length === 0 && page.hasNextPage ? null : page;
    return message;
  }

  /** Null where the cursor has expired. */
  private read(after: Cursor): Promise<ChangePage | null> {
    const query = { filter: this.webhook.filter, after, ...PAGE };
    return readChanges(this.database, query).catch((error) => {
      if (hasCode(error, "CURSOR_EXPIRED")) return null;
      throw error;
    });
  }

  /** Takes from `page` the rows that fit in one message, and always the first. */
  private cutMessage({ rows, end: pageEnd }: ChangePage, after: Cursor): Message {
    const { maxBytes } = this;
    const changes: string[] = [];
    const positions: number[] = [];
    let end = after;
    let bytes = ENVELOPE_BYTES;
    for (const row of rows) {
      const change = formatChange(row);
      bytes += Buffer.byteLength(change) + (changes.length > 0 ? ",".length : 0);
      if (bytes > maxBytes && changes.length > 0) break;
      changes.push(change);
      positions.push(row.cursor.position);
      end = row.cursor;
    }
    rows.splice(0, changes.length);
    if (rows.length === 0) end = pageEnd;
    return changesMessage(this.webhook.name, newDraft(positions, end), changes);
  }
}
