import { setImmediate, setTimeout } from "node:timers/promises";
import { hasCode, ServiceError } from "../base/errors.js";
import { LIMITS, MiB } from "../base/limits.js";
import type { Decision } from "../domain/outcomes.js";
import type { Batch } from "../store/commit-batch.js";

interface Load {
  events: number;
  /** The size of the input that stays in memory while its caller waits. */
  bytes: number;
}

interface Request extends Load {
  batch: Batch;
  resolve(decisions: Decision[]): void;
  reject(error: unknown): void;
}

/** Requests join a transaction until it is this large. One request is never split. */
const FULL_TRANSACTION: Load = { events: 1_000, bytes: 4 * MiB };

/** A transaction has a fixed cost, so fewer events than this wait for the one in flight. */
const WORTH_A_TRANSACTION = 16;
/** Concurrent callers with fewer events than that start a transaction at most this often. */
const GATHER_MS = 5;

/** Lets concurrent requests share a transaction, and refuses more than it may hold. */
export class WriteQueue {
  private readonly waiting: Request[] = [];
  private readonly held: Load = { events: 0, bytes: 0 };
  private waitingEvents = 0;
  private gatherUntil = 0;
  private running = 0;
  private closed = false;
  private onIdle?: () => void;

  constructor(
    private readonly commit: (batch: Batch) => Promise<Decision[]>,
    private readonly writers: number,
  ) {}

  /** Events that are waiting or being written. */
  get length(): number {
    return this.held.events;
  }

  /** Resolves after the commit, with a decision for each candidate. */
  async submit(batch: Batch, bytes: number): Promise<Decision[]> {
    const events = batch.candidates.length + batch.deadLetters.length;
    if (events === 0) return [];
    if (this.closed) throw unavailable("The service is stopping.");
    const { held } = this;
    if (held.events + events > LIMITS.queuedEvents || held.bytes + bytes > LIMITS.queuedBytes) {
      throw unavailable("Too many events are waiting to be written.");
    }
    held.events += events;
    held.bytes += bytes;
    try {
      return await new Promise((resolve, reject) => {
        this.waiting.push({ batch, events, bytes, resolve, reject });
        this.waitingEvents += events;
        const worthAnother =
          this.running < this.writers && this.waitingEvents >= WORTH_A_TRANSACTION;
        if (this.running === 0 || worthAnother) void this.runWriter();
      });
    } finally {
      held.events -= events;
      held.bytes -= bytes;
    }
  }

  /** Finishes what was submitted, and refuses anything more. */
  async close(): Promise<void> {
    this.closed = true;
    if (this.running === 0) return;
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
    });
  }

  private async runWriter(): Promise<void> {
    this.running++;
    do {
      await this.gather();
      const group = this.takeGroup();
      if (group.length > 0) await this.write(group);
    } while (this.waitingEvents >= (this.running > 1 ? WORTH_A_TRANSACTION : 1));
    if (--this.running === 0) this.onIdle?.();
  }

  /** Lets more requests join: those of this turn of the event loop, or of the next moment. */
  private gather(): Promise<void> {
    const waitMs = this.gatherUntil - performance.now();
    const isSmall = this.waitingEvents < WORTH_A_TRANSACTION;
    return isSmall && waitMs >= 1 ? setTimeout(waitMs) : setImmediate();
  }

  private takeGroup(): Request[] {
    let [count, events, bytes] = [0, 0, 0];
    for (const request of this.waiting) {
      if (events >= FULL_TRANSACTION.events || bytes >= FULL_TRANSACTION.bytes) break;
      count++;
      events += request.events;
      bytes += request.bytes;
    }
    this.waitingEvents -= events;
    // A caller that is alone has nobody to wait for.
    this.gatherUntil = count > 1 ? performance.now() + GATHER_MS : 0;
    return this.waiting.splice(0, count);
  }

  private async write(group: Request[]): Promise<void> {
    try {
      const decisions = await this.commit({
        candidates: group.flatMap(({ batch }) => batch.candidates),
        deadLetters: group.flatMap(({ batch }) => batch.deadLetters),
      });
      let start = 0;
      for (const { batch, resolve } of group) {
        resolve(decisions.slice(start, start + batch.candidates.length));
        start += batch.candidates.length;
      }
    } catch (error) {
      if (group.length === 1 || hasCode(error, "UNAVAILABLE")) {
        for (const { reject } of group) reject(error);
      } else {
        // The database refused something: only the request that holds it is to fail.
        for (const request of group) await this.write([request]);
      }
    }
  }
}

function unavailable(why: string): ServiceError {
  return new ServiceError("UNAVAILABLE", `${why} It is safe to retry.`);
}
