import { TimedOut } from "../base/errors.js";
import { checkLimit, KiB, LIMITS, MiB } from "../base/limits.js";
import type { Reservation } from "./budget.js";
import { MAX_WAIT_MS, type Resources } from "./resources.js";
import type { Release } from "./semaphore.js";

/** A part of a reply. */
export interface Sized {
  bytes: number;
  /** Whether it would have been larger, had there been more bytes left. */
  isCut: boolean;
}

/** A few milliseconds of execution, and little enough to be sent whatever else is unsent. */
export const SMALL_REPLY_BYTES = 64 * KiB;
/** A reply above this size needs a permit. */
const ORDINARY_REPLY_BYTES = 4 * MiB;
/** Each page holds an item even once the reply is full, but only up to this. */
const MAX_OVERFULL_BYTES = 1.5 * LIMITS.replyBytes;

/**
 * The memory of one reply, until it is text. A part's size is known only once it is read, so it is
 * first read on the hope that the reply is ordinary. If it is not, the part is let go and read
 * again with a permit, so that nothing large is held during a wait.
 */
export class ReplyReservation {
  released = false;
  private used = 0;
  private reservation: Reservation | null = null;
  /** Set once the reply is large: its wait for a permit, and then its reads, one at a time. */
  private largeReads: Promise<unknown> | null = null;
  private releasePermit: Release | null = null;

  constructor(
    private readonly resources: Resources,
    private readonly client: string | null,
    private readonly hasClientLeft: () => boolean,
  ) {}

  /** `read` is told how many bytes are left for it. */
  async add<Part extends Sized>(read: (bytesLeft: number) => Part | Promise<Part>): Promise<Part> {
    if (!this.largeReads) {
      const part = await read(ORDINARY_REPLY_BYTES - this.used);
      if (this.tryAsOrdinary(part)) return part;
    }
    const reading = (this.largeReads ?? this.acquirePermit()).then(async () => {
      this.checkWanted();
      const part = await read(LIMITS.replyBytes - this.used);
      this.used += part.bytes;
      checkLimit(
        "bytes in a reply, with the first item of each page,",
        this.used,
        MAX_OVERFULL_BYTES,
      );
      return part;
    });
    this.largeReads = reading.then(() => {});
    // The failure reaches the caller through `reading`.
    this.largeReads.catch(() => {});
    return reading;
  }

  release(): void {
    this.released = true;
    this.reservation?.release();
    this.releasePermit?.();
    this.releasePermit = null;
  }

  private tryAsOrdinary({ bytes, isCut }: Sized): boolean {
    const { pages, unsent } = this.resources.budgets;
    const total = this.used + bytes;
    if (this.released || this.largeReads || isCut || total > ORDINARY_REPLY_BYTES) return false;
    if (total > SMALL_REPLY_BYTES && !unsent.fits(total)) return false;
    this.reservation ??= pages.reserve(this.client);
    if (!this.reservation.tryGrow(total)) return false;
    this.used = total;
    return true;
  }

  private async acquirePermit(): Promise<void> {
    const { budgets, permits } = this.resources;
    this.checkWanted();
    const deadline = AbortSignal.timeout(MAX_WAIT_MS);
    this.releasePermit = await permits.largeReplies.acquire(1, this.client);
    if (this.released) this.release();
    this.checkWanted();
    await budgets.unsent.waitUntilFits(LIMITS.replyBytes, deadline).catch(() => {
      throw new TimedOut("Too many large replies are being sent. It is safe to retry.");
    });
  }

  private checkWanted(): void {
    if (this.released || this.hasClientLeft()) throw new TimedOut("The operation has ended.");
  }
}
