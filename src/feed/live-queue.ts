import type { Change } from "../availability/change.js";
import type { ChangeFilter } from "../availability/filter.js";

const CAPACITY = 1_000;

/** One subscriber's share of the tail: every matching change past `after`, until it ends. */
export class LiveQueue {
  private readonly changes: Change[] = [];
  private wake: (() => void) | null = null;
  /** No more changes will be added. Those already here are still good. */
  ended = false;
  /** Set where the tail lost its place, and what follows cannot be known. */
  failure: Error | null = null;

  constructor(
    readonly filter: ChangeFilter,
    readonly after: number,
  ) {}

  get full(): boolean {
    return this.changes.length >= CAPACITY;
  }

  push(change: Change): void {
    this.changes.push(change);
    this.signal();
  }

  shift(): Change | undefined {
    return this.changes.shift();
  }

  end(failure: Error | null = null): void {
    this.ended = true;
    this.failure = failure;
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
