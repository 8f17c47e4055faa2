import type { Logger } from "pino";
import { messageOf } from "../../base/errors.js";
import { pause, type Running, repeat, runInBackground } from "../../base/loops.js";
import type { Channel } from "../../domain/channel/channel.js";
import { EVERYTHING } from "../../domain/filter.js";
import type { Feed } from "../../feed/feed.js";
import type { PushStream } from "../../feed/push-stream.js";
import type { Budget } from "../../overload/budget.js";
import { BYTES } from "../../overload/cost.js";
import type { Database } from "../../store/connection/database.js";
import { readHead } from "../../store/log/read-changes.js";
import type { ProductAnswer } from "../product-answer.js";
import { normaliseSubject, type Subject } from "../selection.js";
import type { TimelineReader } from "../timeline-reader.js";
import { ChannelWatchers } from "./channel-watchers.js";
import { StockStream } from "./stock-stream.js";
import type { Listener, Watcher } from "./watcher.js";

export interface LiveStockParts {
  budget: Budget;
  database: Database;
  feed: Feed;
  now(): number;
}

/** One timer looks at the clock for all watchers, which also holds where the clock is set. */
const TICK_MS = 200;
const RETRY_MS = 500;

/** Keeps the storefront's subscribers right: by the change log, and by the clock. */
export class LiveStock {
  /** Its own subscriptions to the feed. */
  feedSubscribers = 0;
  private readonly channels = new Map<Channel, ChannelWatchers>();
  private readonly closing = new AbortController();
  private subscriptions = 0;
  /** The latest time that any watcher has been moved on to, by a tick or by a read between two. */
  private latestMs = 0;
  /** Runs while anyone subscribes. */
  private following: Running[] = [];

  constructor(
    private readonly services: LiveStockParts,
    private readonly readerOf: (channel: Channel) => TimelineReader,
    private readonly log: Logger,
  ) {}

  get stats(): { subscriptions: number; products: number } {
    const products = [...this.channels.values()].reduce((sum, c) => sum + c.productCount, 0);
    return { subscriptions: this.subscriptions, products };
  }

  subscribe(
    channel: Channel,
    subjects: Subject[],
    client: string | null,
  ): PushStream<ProductAnswer> {
    const watchers = this.watchersOf(channel);
    const reservation = this.services.budget.reserve(client, subjects.length * BYTES.listener);
    const joined = new Map<Listener, Watcher>();
    const stream = new StockStream(channel, () => {
      for (const [listener, watcher] of joined) watchers.leave(watcher, listener);
      reservation.release();
      if (--this.subscriptions === 0) void this.stopFollowing();
    });
    if (this.subscriptions++ === 0) {
      this.following = [
        runInBackground((signal) => this.followLog(signal)),
        runInBackground((signal) => this.followClock(signal)),
      ];
    }
    try {
      for (const subject of subjects) {
        const listener = stream.listenerFor(subject);
        joined.set(listener, watchers.join(normaliseSubject(subject), listener, client));
      }
    } catch (error) {
      stream.close();
      throw error;
    }
    return stream;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.stopFollowing();
    for (const watchers of this.channels.values()) await watchers.settled();
  }

  private readonly now = (): number => {
    const now = this.services.now();
    this.latestMs = Math.max(this.latestMs, now);
    return now;
  };

  private watchersOf(channel: Channel): ChannelWatchers {
    const context = {
      budget: this.services.budget,
      now: this.now,
      log: this.log,
      signal: this.closing.signal,
    };
    const watchers =
      this.channels.get(channel) ?? new ChannelWatchers(channel, this.readerOf(channel), context);
    this.channels.set(channel, watchers);
    return watchers;
  }

  private async stopFollowing(): Promise<void> {
    await Promise.all(this.following.splice(0).map((task) => task.stop()));
  }

  private followLog(signal: AbortSignal): Promise<void> {
    const onFailure = (error: unknown): number => {
      this.log.debug({ cause: messageOf(error) }, "The storefront lost its position in the log");
      return RETRY_MS;
    };
    return repeat(signal, () => this.readLog(signal).then(() => RETRY_MS), onFailure);
  }

  /** Every watcher reads after the position in the log is taken, so no change falls in between. */
  private async readLog(signal: AbortSignal): Promise<void> {
    const { database, feed } = this.services;
    const head = await readHead(database);
    if (signal.aborted) return;
    for (const watchers of this.channels.values()) watchers.refreshAll();
    const changes = feed.subscribe(EVERYTHING, head, (read) => read());
    const close = (): void => changes.close();
    signal.addEventListener("abort", close);
    this.feedSubscribers++;
    try {
      for await (const { record } of changes) {
        for (const watchers of this.channels.values()) watchers.onChange(record.key);
      }
    } finally {
      this.feedSubscribers--;
      signal.removeEventListener("abort", close);
    }
  }

  private async followClock(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const now = this.services.now();
      // Watchers keep nothing of the past, so they must read again where the clock is set back.
      if (now < this.latestMs) for (const watchers of this.channels.values()) watchers.refreshAll();
      this.latestMs = now;
      for (const watchers of this.channels.values()) await watchers.followClock();
      await pause(TICK_MS, signal);
    }
  }
}
