import { ServiceError } from "../base/errors.js";
import { KiB } from "../base/limits.js";
import { pause } from "../base/loops.js";

interface Idle {
  since: number;
  evict(): void;
}

/** A sender or reader shows that it is not stalled by moving this much within a grace period. */
export const PROGRESS_BYTES = 512 * KiB;
/** One anonymous client may reserve this part of a budget. */
const CLIENT_SHARE = 1 / 4;
const POLL_MS = 25;

/** Counts the memory of one kind that is held for clients, and keeps it within a capacity. */
export class Budget {
  used = 0;
  private readonly usedByClient = new Map<string, number>();
  /** The reservations that wait for their client, the longest wait first. */
  private readonly idle = new Map<Reservation, Idle>();
  private readonly shared = new Map<object, { reservation: Reservation; users: number }>();

  /**
   * A reservation that has been idle for `graceMs` is evicted when another needs the memory. Memory
   * that is already in use can pass the capacity, and past `ceiling` there is no grace.
   */
  constructor(
    readonly capacity: number,
    private readonly graceMs = 0,
    private readonly ceiling = Number.POSITIVE_INFINITY,
  ) {}

  /** `client` is null where it has no share of its own to keep to. Throws as `grow` does. */
  reserve(client: string | null = null, bytes = 0): Reservation {
    const reservation = new Reservation(this, client);
    reservation.grow(bytes);
    return reservation;
  }

  /** Counts a thing once, however many use it. Returns the end of this use. */
  share(thing: { bytes: number }, client: string | null): () => void {
    const use = this.shared.get(thing) ?? {
      reservation: this.reserve(client, thing.bytes),
      users: 0,
    };
    if (use.users++ === 0) this.shared.set(thing, use);
    return () => {
      if (--use.users > 0) return;
      use.reservation.release();
      this.shared.delete(thing);
    };
  }

  /** Evicts idle reservations as far as that is needed. */
  fits(bytes: number): boolean {
    return this.evictUntil(() => this.used + bytes <= this.capacity);
  }

  /** Rejects on abort. */
  async waitUntilFits(bytes: number, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !this.fits(bytes)) await pause(POLL_MS, signal);
    signal.throwIfAborted();
  }

  /** The most that one reservation can grow to, even in an empty budget. */
  maxReservation(client: string | null): number {
    return this.capacity * (client === null ? 1 / 2 : CLIENT_SHARE);
  }

  /** For Reservation. Many visitors can share an address, so those who stall give way to the others. */
  fitsShare(client: string, bytes: number): boolean {
    const isEnough = (): boolean =>
      (this.usedByClient.get(client) ?? 0) + bytes <= this.capacity * CLIENT_SHARE;
    return this.evictUntil(isEnough, client);
  }

  /** For Reservation. */
  count(client: string | null, bytes: number): void {
    this.used += bytes;
    if (client === null) return;
    const total = (this.usedByClient.get(client) ?? 0) + bytes;
    if (total > 0) this.usedByClient.set(client, total);
    else this.usedByClient.delete(client);
  }

  /** For Reservation. */
  setIdle(reservation: Reservation, evict: (() => void) | null): void {
    this.idle.delete(reservation);
    if (evict) this.idle.set(reservation, { since: performance.now(), evict });
  }

  /** Evicts those whose grace is over, one by one. With a `client`, it evicts only that client's. */
  private evictUntil(isEnough: () => boolean, client?: string): boolean {
    for (const [reservation, { since, evict }] of this.idle) {
      if (isEnough()) return true;
      if (performance.now() - since < this.graceMs && this.used <= this.ceiling) break;
      if (client !== undefined && reservation.client !== client) continue;
      reservation.release();
      evict();
    }
    return isEnough();
  }
}

/** One holder's part of a budget. Once released, it stays empty. */
export class Reservation {
  bytes = 0;
  private released = false;

  constructor(
    readonly budget: Budget,
    readonly client: string | null,
  ) {}

  /** It must leave as much free as it takes, so that large ones never shut out small ones. */
  tryGrow(bytes: number): boolean {
    const { budget, client } = this;
    const more = bytes - this.bytes;
    if (more > 0) {
      if (client !== null && !budget.fitsShare(client, more)) return false;
      if (!budget.fits(more + bytes)) return false;
      this.resize(bytes);
    }
    return !this.released;
  }

  /** Throws UNAVAILABLE where the budget does not allow this size. */
  grow(bytes: number): void {
    if (this.tryGrow(bytes)) return;
    const message = "The service has no room for this request now. It is safe to retry.";
    throw new ServiceError("UNAVAILABLE", message);
  }

  /** Counts memory that is already in use, whether or not it fits. */
  resize(bytes: number): void {
    if (this.released) return;
    this.budget.count(this.client, bytes - this.bytes);
    this.bytes = bytes;
    if (this.budget.used > this.budget.capacity) this.budget.fits(0);
  }

  /** Starts the grace period afresh. If the reservation is evicted, `evict` must free its memory. */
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
