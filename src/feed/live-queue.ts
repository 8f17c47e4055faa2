import { MiB } from "../base/limits.js";
import type { Change } from "../domain/change.js";
import type { Cursor } from "../domain/cursor.js";
import type { ChangeFilter } from "../domain/filter.js";

const CAPACITY_BYTES = 4 * MiB;

/** A change on its way to subscribers, which all their queues share. */
export interface Routed {
  change: Change;
  /** The cursor just before it. */
  previous: Cursor;
  bytes: number;
}

/** One subscriber's share of the tail: every matching change past `after`, until it ends. */
export class LiveQueue {
  private readonly routed: Routed[] = [];
  private bytes = 0;
  private wake: (() => void) | null = null;
  ended = false;
  /** Where to go on from in the table, if changes were dropped at the end. */
  resumeAfter: Cursor | null = null;
  /** Set where the tail lost its position, and what follows cannot be known. */
  failure: Error | null = null;

  constructor(
    readonly filter: ChangeFilter,
    readonly after: number,
  ) {}

  get isFull(): boolean {
    return this.bytes >= CAPACITY_BYTES;
  }

  /** The position of the change that has waited longest, if any waits. */
  get oldest(): number | undefined {
    return this.routed[0]?.change.cursor.position;
  }

  push(routed: Routed): void {
    this.routed.push(routed);
    this.bytes += routed.bytes;
    this.signal();
  }

  shift(): Change | undefined {
    const routed = this.routed.shift();
    this.bytes -= routed?.bytes ?? 0;
    return routed?.change;
  }

  /** Drops the changes that wait, which the table still has. */
  end(failure: Error | null = null): void {
    this.ended = true;
    this.failure = failure;
    this.resumeAfter = this.routed[0]?.previous ?? null;
    this.routed.length = 0;
    this.bytes = 0;
    this.signal();
  }

  /** Resolves at the next push, or at the end. */
  activity(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  private signal(): void {
    this.wake?.();
    this.wake = null;
  }
}
