/** The longest that queued work stands back for new connections. */
const MAX_DEFERRAL_MS = 100;

/**
 * Shares the event loop. Work waits for its turn, and turns are given out in order for one slice
 * of time in each iteration of the loop. So however much is queued, I/O is served between slices.
 */
export class TimeSlices {
  private waiting: (() => void)[] = [];
  private next = 0;
  private running = false;
  /** Null between slices. */
  private endsAt: number | null = null;
  private isInterrupted = false;
  private deferredSince: number | null = null;
  private lastWorkedAt = 0;

  /** Between these two, a slice lasts as long as the time since the last one gave out a turn. */
  constructor(
    private readonly maxMs: number,
    private readonly minMs = maxMs,
  ) {}

  /** Whether work that has its turn may go on. */
  get hasTime(): boolean {
    const now = performance.now();
    if (this.endsAt === null) {
      const share = Math.max(now - this.lastWorkedAt, this.minMs);
      this.setSlice(now + Math.min(share, this.maxMs));
    }
    if (now >= (this.endsAt as number)) return false;
    this.lastWorkedAt = now;
    return true;
  }

  /** Resolves at the caller's turn, which lasts until it next waits for I/O or for another turn. */
  turn(): Promise<void> {
    return new Promise((resolve) => {
      this.waiting.push(resolve);
      if (!this.running) this.giveTurn();
    });
  }

  /**
   * Call this for each new connection. Node accepts only one in each iteration of the loop, so
   * while they queue, the iterations must be short or a health check would wait behind them all.
   */
  interrupt(): void {
    this.isInterrupted = true;
    this.setSlice(0);
  }

  private readonly giveTurn = (): void => {
    const resume = this.waiting[this.next];
    this.running = resume !== undefined && this.hasTime;
    if (!this.running) return;
    this.next++;
    resume?.();
    // From a microtask, nextTick waits for all the others: that is, for the end of this turn.
    queueMicrotask(() => process.nextTick(this.giveTurn));
  };

  private setSlice(endsAt: number): void {
    if (this.endsAt === null) setImmediate(() => this.endSlice());
    this.endsAt = endsAt;
  }

  private endSlice(): void {
    const { isInterrupted } = this;
    this.isInterrupted = false;
    this.endsAt = null;
    if (isInterrupted) {
      this.deferredSince ??= performance.now();
      if (performance.now() - this.deferredSince < MAX_DEFERRAL_MS) {
        this.setSlice(0);
        return;
      }
    }
    this.deferredSince = null;
    this.waiting = this.waiting.slice(this.next);
    this.next = 0;
    this.giveTurn();
  }
}

/** For the start of a request, and for small replies. */
export const shortWork = new TimeSlices(20);
/** For bodies and large replies, so that a short request never queues behind them. */
export const longWork = new TimeSlices(10);
/**
 * For what is sent on sockets. Short slices let writes commit during a long round of pushes, and a
 * socket then gets several updates in one system call, which is most of what a push costs.
 */
export const socketWork = new TimeSlices(10, 0.2);
