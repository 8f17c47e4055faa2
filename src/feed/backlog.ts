import pLimit from "p-limit";
import type { FeedItem } from "../availability/change.js";
import type { Cursor } from "../availability/cursor.js";
import { pause } from "../loops.js";

/** Items that one subscriber has read from the database and not yet sent. */
export interface Backlog {
  /** The next one is last. */
  items: FeedItem[];
  /** The subscriber's cursor once they are all sent. */
  end: Cursor;
}

export interface BacklogBudget {
  items: number;
  /** A backlog left unread for this long gives way to one that is waiting for room. */
  stalledMs: number;
}

const BUDGET: BacklogBudget = { items: 200_000, stalledMs: 2_000 };
/** Bounds what is read past the budget, and leaves connections for queries in a reconnect wave. */
const READS_AT_ONCE = 4;
const ROOM_POLL_MS = 50;

/** Holds all subscribers' backlogs within one budget. */
export class Backlogs {
  private readonly held = new Map<object, Backlog & { takenAt: number }>();
  private readonly inTurn = pLimit(READS_AT_ONCE);
  /** How many items are held. */
  size = 0;

  constructor(private readonly budget: BacklogBudget = BUDGET) {}

  /** Waits for room, and then holds what `read` gives. Rejects on abort, and holds nothing. */
  load(owner: object, read: () => Promise<Backlog>, signal: AbortSignal): Promise<void> {
    return this.inTurn(async () => {
      while (!signal.aborted && !this.makeRoom()) await pause(ROOM_POLL_MS, signal);
      signal.throwIfAborted();
      const backlog = await read();
      signal.throwIfAborted();
      this.held.set(owner, { ...backlog, takenAt: performance.now() });
      this.size += backlog.items.length;
    });
  }

  /** Undefined where the backlog is used up, or was dropped. */
  take(owner: object): FeedItem | undefined {
    const backlog = this.held.get(owner);
    if (!backlog?.items.length) return undefined;
    backlog.takenAt = performance.now();
    this.size--;
    return backlog.items.pop();
  }

  /** Returns the backlog's end, unless it was dropped before. */
  release(owner: object): Cursor | undefined {
    const backlog = this.held.get(owner);
    this.held.delete(owner);
    this.size -= backlog?.items.length ?? 0;
    return backlog?.end;
  }

  private makeRoom(): boolean {
    const stalledBefore = performance.now() - this.budget.stalledMs;
    for (const [owner, { items, takenAt }] of this.held) {
      if (this.size < this.budget.items) break;
      if (items.length > 0 && takenAt <= stalledBefore) this.release(owner);
    }
    return this.size < this.budget.items;
  }
}
