import { pause } from "../base/loops.js";

interface Idle {
  since: number;
  evict(): void;
}

/** One anonymous client may hold this part of a budget. */
const CLIENT_SHARE = 1 / 4;
const ROOM_POLL_MS = 25;

/** Counts the memory of one kind that is held for clients, and keeps it within a capacity. */
export class ByteBudget {
  used = 0;
  private readonly usedByClient = new Map<string, number>();
  /** The holds that wait for their client, the longest wait first. */
  private readonly idle = new Map<Hold, Idle>();

  /**
   * A hold that has been idle for `graceMs` is evicted when another needs the memory. Memory that
   * is already in use can pass the capacity, and past `ceiling` there is no grace.
   */
  constructor(
    readonly capacity: number,
    private readonly graceMs = 0,
    private readonly ceiling = Number.POSITIVE_INFINITY,
  ) {}

  /** Opens an empty hold. `client` is null where it has no share of its own to keep to. */
  hold(client: string | null = null): Hold {
    return new Hold(this, client);
  }

  /** Evicts idle holds as far as that is needed. */
  hasRoom(bytes: number): boolean {
    const fits = (): boolean => this.used + bytes <= this.capacity;
    return fits() || this.evictUntil(fits);
  }

  /**
   * Evicts the holds whose grace is over, one by one until `isEnough`. Returns its last answer.
   * With a `client`, it evicts only that client's.
   */
  evictUntil(isEnough: () => boolean, client?: string): boolean {
    for (const [hold, { since, evict }] of this.idle) {
      if (isEnough()) return true;
      if (performance.now() - since < this.graceMs && this.used <= this.ceiling) break;
      if (client !== undefined && hold.client !== client) continue;
      hold.release();
      evict();
    }
    return isEnough();
  }

  /** Rejects on abort. */
  async waitForRoom(bytes: number, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !this.hasRoom(bytes)) await pause(ROOM_POLL_MS, signal);
    signal.throwIfAborted();
  }

  /** The most that `tryResize` gives one hold, even of an empty budget. */
  largestHold(client: string | null): number {
    return this.capacity * (client === null ? 1 / 2 : CLIENT_SHARE);
  }

  /** For Hold. Many visitors can share an address, so those who stall give way to the others. */
  hasShare(client: string, bytes: number): boolean {
    const fits = (): boolean =>
      (this.usedByClient.get(client) ?? 0) + bytes <= this.capacity * CLIENT_SHARE;
    return fits() || this.evictUntil(fits, client);
  }

  /** For Hold. */
  count(client: string | null, bytes: number): void {
    this.used += bytes;
    if (client === null) return;
    const total = (this.usedByClient.get(client) ?? 0) + bytes;
    if (total > 0) this.usedByClient.set(client, total);
    else this.usedByClient.delete(client);
  }

  /** For Hold. */
  setIdle(hold: Hold, evict: (() => void) | null): void {
    this.idle.delete(hold);
    if (evict) this.idle.set(hold, { since: performance.now(), evict });
  }
}

/** One holder's part of a budget. Once released, it stays empty. */
export class Hold {
  bytes = 0;
  private released = false;

  constructor(
    private readonly budget: ByteBudget,
    readonly client: string | null,
  ) {}

  /** A hold must leave as much room as it takes, so that large ones never shut out small ones. */
  tryResize(bytes: number): boolean {
    const { budget, client } = this;
    const more = bytes - this.bytes;
    if (more > 0) {
      if (client !== null && !budget.hasShare(client, more)) return false;
      if (!budget.hasRoom(more + bytes)) return false;
    }
    this.resize(bytes);
    return !this.released;
  }

  /** Counts memory that is already in use, whether or not there is room. */
  resize(bytes: number): void {
    if (this.released) return;
    this.budget.count(this.client, bytes - this.bytes);
    this.bytes = bytes;
    if (this.budget.used > this.budget.capacity) this.budget.hasRoom(0);
  }

  /** Starts the grace period afresh. If the hold is evicted, `evict` must free its memory. */
  markIdle(evict: () => void): void {
    if (!this.released) this.budget.setIdle(this, evict);
  }

  markBusy(): void {
    this.budget.setIdle(this, null);
  }

  release(): void {
    this.markBusy();
    this.budget.count(this.client, -this.bytes);
    this.bytes = 0;
    this.released = true;
  }
}
