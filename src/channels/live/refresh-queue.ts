import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../../base/errors.js";
import { pause } from "../../base/loops.js";
import type { Channel } from "../../domain/channel/channel.js";
import type { Filter } from "../../domain/filter.js";
import { FairQueue } from "../../overload/fair-queue.js";
import { costOf, filterOf, isSum } from "../selection.js";
import type { Watcher } from "./watcher.js";

export interface RefreshContext {
  now(): number;
  log: Logger;
  signal: AbortSignal;
}

const WATCHERS_IN_A_READ = { lookups: 500, sums: 16 };
/** Every push waits for the read in flight, so one anonymous client gets this part of a read. */
const CLIENT_SHARE = 1 / 16;
const RETRY_MS = 500;

/**
 * The watchers of one purpose that are out of date. It has one read at a time, so that a watcher's
 * answers come in the order of the database's states.
 */
export class RefreshQueue {
  /** Which changes concern its watchers. */
  readonly filter: Filter;
  /** Null while no read is wanted or in flight. */
  running: Promise<void> | null = null;
  private readonly batchSize: number;
  private readonly outdated = new FairQueue<Watcher>();
  private waitingSince: number | null = null;

  constructor(
    private readonly channel: Channel,
    purpose: "shipping" | "pickup",
    private readonly read: (batch: Watcher[]) => Promise<void>,
    private readonly context: RefreshContext,
  ) {
    this.filter = filterOf(channel, purpose);
    const sums = purpose === "shipping" && isSum(channel, null);
    this.batchSize = WATCHERS_IN_A_READ[sums ? "sums" : "lookups"];
  }

  /** For how long its reads have hung or failed. */
  get waitedMs(): number {
    return this.waitingSince === null ? 0 : performance.now() - this.waitingSince;
  }

  add(watcher: Watcher, client = watcher.soleClient): void {
    watcher.markOutdated();
    this.outdated.add(watcher, client);
    this.running ??= this.work();
  }

  delete(watcher: Watcher): void {
    this.outdated.delete(watcher);
  }

  private async work(): Promise<void> {
    const { outdated, batchSize } = this;
    const { signal, log, now } = this.context;
    let failing = false;
    // The rest of a commit's changes are then in the same read.
    await setImmediate();
    while (outdated.size > 0 && !signal.aborted) {
      const batch = outdated.take(batchSize, batchSize * CLIENT_SHARE, this.weigh);
      try {
        this.waitingSince ??= performance.now();
        await this.read(batch);
        this.waitingSince = null;
        failing = false;
      } catch (error) {
        if (!failing)
          log.warn({ cause: messageOf(error) }, "Cannot read stock: pushes are delayed");
        failing = true;
        for (const watcher of batch) if (!watcher.isIdle) this.add(watcher);
        for (const watcher of outdated.items()) watcher.failRead(now());
        await pause(RETRY_MS, signal);
      }
    }
    this.running = null;
    this.waitingSince = null;
  }

  /** A parent's variants mostly come from stored answers, each of which is one look-up. */
  private readonly weigh = ({ subject, variantCount }: Watcher): number =>
    1 + variantCount / costOf(this.channel, subject.storeId);
}
