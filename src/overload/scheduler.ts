/** The one way to share the event loop: work waits for a turn, and I/O is served between turns. */

/** Each kind waits in a queue of its own, so that a short request never queues behind the others. */
export type WorkKind = "request" | "bulk" | "push";

/** The longest that queued work stands back for new connections. */
const MAX_DEFERRAL_MS = 100;

/**
 * Gives out turns in order, for one slice of time in each iteration of the event loop.
 */
class TurnQueue {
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

const QUEUES: Record<WorkKind, TurnQueue> = {
  request: new TurnQueue(20),
  bulk: new TurnQueue(10),
  // Short slices let writes commit during a long round of pushes. A socket then gets several updates
  // in one system call, which is most of what a push costs.
  push: new TurnQueue(10, 0.2),
};

/** About a millisecond of decoding. */
const STEP_BYTES = 32 * 1024;

/** Resolves at the caller's turn, which lasts until it next waits for I/O or for another turn. */
export function turn(kind: WorkKind): Promise<void> {
  return QUEUES[kind].turn();
}

/** Whether work may go on without another turn. */
export function hasTime(kind: WorkKind): boolean {
  return QUEUES[kind].hasTime;
}

/** Visits items, and takes another turn whenever the slice is over. */
export async function inTurns<Item>(
  kind: WorkKind,
  items: Iterable<Item>,
  bytesOf: (item: Item) => number,
  visit: (item: Item) => void,
): Promise<void> {
  let bytes = 0;
  for (const item of items) {
    visit(item);
    bytes += bytesOf(item);
    if (bytes < STEP_BYTES) continue;
    bytes = 0;
    if (!hasTime(kind)) await turn(kind);
  }
}

export function onConnection(): void {
  for (const queue of Object.values(QUEUES)) queue.interrupt();
}
