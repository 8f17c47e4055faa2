const CHANGES_PER_SECOND = 3_000;

/** Tells whether the change log is growing so fast that background work should give way to it. */
export class BurstDetector {
  private sample = { position: Number.POSITIVE_INFINITY, atMs: Number.NEGATIVE_INFINITY };
  private verdict = false;

  /** Commits come in lumps, so a rate is taken over no less than `windowMs`, and stands meanwhile. */
  constructor(private readonly windowMs: number) {}

  isBurst(position: number, atMs: number): boolean {
    const elapsedMs = atMs - this.sample.atMs;
    if (elapsedMs >= this.windowMs) {
      this.verdict = position - this.sample.position > (CHANGES_PER_SECOND * elapsedMs) / 1000;
      this.sample = { position, atMs };
    }
    return this.verdict;
  }
}
