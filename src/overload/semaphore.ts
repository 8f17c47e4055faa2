import { TimedOut } from "../base/errors.js";

export type Release = () => void;

export interface SemaphoreOptions {
  /** Whoever waits longer gets UNAVAILABLE. By default, nobody does. */
  maxWaitMs?: number;
  /** What one anonymous client may have or await in the shared queue, where clients so take turns. */
  perClient?: number;
}

interface Waiter {
  permits: number;
  admit(): void;
}

/** A number of permits, given out in order. */
export class Semaphore {
  private readonly waiting = new Set<Waiter>();
  private readonly byClient = new Map<string, Semaphore>();
  private taken = 0;

  constructor(
    private readonly permits: number,
    private readonly options: SemaphoreOptions = {},
  ) {}

  get queueLength(): number {
    return this.waiting.size;
  }

  /** Asking for more permits than there are takes them all. */
  async acquire(permits = 1, client: string | null = null): Promise<Release> {
    const { perClient, maxWaitMs } = this.options;
    if (client === null || perClient === undefined) return this.take(permits);

    const own = this.byClient.get(client) ?? new Semaphore(perClient, { maxWaitMs });
    this.byClient.set(client, own);
    const releaseOwn = await own.take(permits);
    const leave = (): void => {
      releaseOwn();
      if (own.taken === 0) this.byClient.delete(client);
    };
    try {
      const releaseShared = await this.take(permits);
      return () => {
        releaseShared();
        leave();
      };
    } catch (error) {
      leave();
      throw error;
    }
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.take(1);
    try {
      return await work();
    } finally {
      release();
    }
  }

  private async take(wanted: number): Promise<Release> {
    const permits = Math.min(wanted, this.permits);
    if (this.waiting.size === 0 && this.taken + permits <= this.permits) this.taken += permits;
    else await this.wait(permits);
    return () => {
      this.taken -= permits;
      this.admitWaiting();
    };
  }

  private wait(permits: number): Promise<void> {
    const { maxWaitMs } = this.options;
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        clearTimeout(deadline);
        resolve();
      };
      const giveUp = (): void => {
        this.waiting.delete(waiter);
        reject(new TimedOut("Too much work is waiting. It is safe to retry."));
        this.admitWaiting();
      };
      const waiter = { permits, admit };
      const deadline = maxWaitMs === undefined ? undefined : setTimeout(giveUp, maxWaitMs);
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
