import { TimedOut } from "../base/errors.js";

export type Release = () => void;

interface Waiter {
  permits: number;
  admit(): void;
}

/** A number of permits, given out in order. Whoever waits too long for them gets UNAVAILABLE. */
export class Semaphore {
  private readonly waiting = new Set<Waiter>();
  private taken = 0;

  constructor(
    private readonly permits: number,
    private readonly maxWaitMs: number,
  ) {}

  get isIdle(): boolean {
    return this.taken === 0;
  }

  /** Asking for more permits than there are takes them all. */
  async acquire(wanted = 1): Promise<Release> {
    const permits = Math.min(wanted, this.permits);
    if (this.waiting.size === 0 && this.taken + permits <= this.permits) this.taken += permits;
    else await this.wait(permits);
    return () => {
      this.taken -= permits;
      this.admitWaiting();
    };
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.acquire();
    try {
      return await work();
    } finally {
      release();
    }
  }

  private wait(permits: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        clearTimeout(deadline);
        resolve();
      };
      const waiter = { permits, admit };
      const deadline = setTimeout(() => {
        this.waiting.delete(waiter);
        reject(new TimedOut("Too many large reads are waiting. It is safe to retry."));
        this.admitWaiting();
      }, this.maxWaitMs);
      this.waiting.add(waiter);
    });
  }

  private admitWaiting(): void {
    for (const waiter of this.waiting) {
      if (this.taken + waiter.permits > this.permits) return;
      this.taken += waiter.permits;
      this.waiting.delete(waiter);
      waiter.admit();
    }
  }
}

/**
 * A semaphore for each client. Taken before a shared one, it keeps a client's backlog out of the
 * shared queue, where clients therefore take turns.
 */
export class ClientSemaphores {
  private readonly inUse = new Map<string, Semaphore>();

  constructor(
    private readonly permits: number,
    private readonly maxWaitMs: number,
  ) {}

  /** A null client never waits. */
  async acquire(client: string | null, permits = 1): Promise<Release> {
    if (client === null) return () => {};
    const semaphore = this.inUse.get(client) ?? new Semaphore(this.permits, this.maxWaitMs);
    this.inUse.set(client, semaphore);
    const release = await semaphore.acquire(permits);
    return () => {
      release();
      if (semaphore.isIdle) this.inUse.delete(client);
    };
  }
}
