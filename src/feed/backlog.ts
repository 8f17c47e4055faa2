import pLimit from "p-limit";
import { TimedOut } from "../base/errors.js";
import { LIMITS, MiB } from "../base/limits.js";
import type { FeedItem } from "../domain/change.js";
import type { Cursor } from "../domain/cursor.js";
import type { ByteBudget, Hold } from "../overload/byte-budget.js";
import { MAX_WAIT_MS, PROGRESS_BYTES } from "../overload/capacity.js";
import { turn } from "../overload/scheduler.js";
import { Semaphore } from "../overload/semaphore.js";
import { decodeFeedRow, type FeedRow } from "../store/log/read-changes.js";

/** What a subscriber has read from the database, and its cursor once that is all sent. */
export interface BacklogRead {
  rows: FeedRow[];
  end: Cursor;
}

/** A scan, and a snapshot that is known to be large, each wait apart from the quick reads. */
export type ReadKind = "quick" | "scan" | "large";

/** Bounds what is read past the budget, and leaves connections for queries in a reconnect wave. */
const QUICK_READS_AT_ONCE = 3;
const ROW_OVERHEAD_BYTES = 200;
/** The largest snapshot, and what it must leave so that it never shuts out the quick reads. */
const SNAPSHOT_ROOM_BYTES = LIMITS.snapshotBytes + 8 * MiB;

/** Loads subscribers' backlogs, within one budget. */
export class Backlogs {
  private readonly inTurn: Record<ReadKind, <T>(work: () => Promise<T>) => Promise<T>>;

  constructor(
    readonly budget: ByteBudget,
    maxWaitMs: number,
  ) {
    const scans = new Semaphore(1, maxWaitMs);
    this.inTurn = {
      quick: pLimit(QUICK_READS_AT_ONCE),
      scan: (work) => scans.run(work),
      large: pLimit(1),
    };
  }

  /** Waits for a turn and for room, and reads once. Null where `read` gives null. */
  load(
    kind: ReadKind,
    read: () => Promise<BacklogRead | null>,
    signal: AbortSignal,
  ): Promise<Backlog | null> {
    return this.inTurn[kind](async () => {
      signal.throwIfAborted();
      // Behind the pushes that are due, so that nothing is read faster than it can be sent.
      await turn("bulk");
      await (kind === "quick" ? this.budget.waitForRoom(1, signal) : this.waitForSnapshotRoom());
      signal.throwIfAborted();
      const found = await read();
      return found && new Backlog(found, this.budget.hold());
    });
  }

  private async waitForSnapshotRoom(): Promise<void> {
    const deadline = AbortSignal.timeout(MAX_WAIT_MS);
    await this.budget.waitForRoom(SNAPSHOT_ROOM_BYTES, deadline).catch(() => {
      throw new TimedOut("Too many large snapshots are being sent. It is safe to retry.");
    });
  }
}

/** Rows that one subscriber has yet to send. They stay as text, whose size is known, until then. */
export class Backlog {
  /** Null where the backlog was evicted. */
  end: Cursor | null;
  /** The next one is last. */
  private readonly rows: FeedRow[];
  /** What was left when its client last showed that it is not stalled. */
  private bytesAtProgress = Number.POSITIVE_INFINITY;

  constructor(
    { rows, end }: BacklogRead,
    private readonly hold: Hold,
  ) {
    this.rows = rows.toReversed();
    this.end = end;
    this.account(rows.reduce((bytes, row) => bytes + bytesOf(row), 0));
  }

  get isEmpty(): boolean {
    return this.rows.length === 0;
  }

  take(): FeedItem | undefined {
    const row = this.rows.pop();
    if (!row) return undefined;
    this.account(this.hold.bytes - bytesOf(row));
    return decodeFeedRow(row);
  }

  release(): void {
    this.hold.release();
  }

  private account(bytes: number): void {
    const isProgress = this.isEmpty || this.bytesAtProgress - bytes >= PROGRESS_BYTES;
    if (isProgress) this.hold.markBusy();
    this.hold.resize(bytes);
    if (!isProgress || this.isEmpty) return;
    this.bytesAtProgress = bytes;
    this.hold.markIdle(this.evict);
  }

  private readonly evict = (): void => {
    this.rows.length = 0;
    this.end = null;
  };
}

function bytesOf({ key, record }: FeedRow): number {
  return ROW_OVERHEAD_BYTES + key.length + Buffer.byteLength(record);
}
