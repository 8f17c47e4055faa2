import type { Logger } from "pino";
import { messageOf } from "../../base/errors.js";
import { pause, type Running, repeat, runInBackground } from "../../base/loops.js";
import type { Basket, BasketAnswer } from "../../domain/channel/answers.js";
import type { Channel } from "../../domain/channel/channel.js";
import { normaliseSubject, type Subject } from "../../domain/channel/subject.js";
import { EVERYTHING } from "../../domain/filter.js";
import type { Feed } from "../../feed/feed.js";
import type { PushStream } from "../../feed/push-stream.js";
import type { Budget, Reservation } from "../../overload/budget.js";
import { BYTES } from "../../overload/cost.js";
import type { Database } from "../../store/connection/database.js";
import { readHead } from "../../store/log/read-changes.js";
import type { ProductAnswer } from "../product-answer.js";
import type { Staleness } from "../staleness.js";
import type { TimelineReader } from "../timeline-reader.js";
import { BasketStream } from "./basket-stream.js";
import { ChannelWatchers } from "./channel-watchers.js";
import { StockStream } from "./stock-stream.js";
import type { Listener, Watcher } from "./watcher.js";

export interface LiveStockParts {
  budget: Budget;
  database: Database;
  feed: Feed;
  staleness: Staleness;
  now(): number;
}

/** What a subscription follows, and how many variants that had when it began. */
export interface Watched {
  subject: Subject;
  variants: number;
}

/** One subscription's hold on its watchers, and on memory. */
interface Membership {
  reservation: Reservation;
  /** Where a watcher does not fit in the budget, it leaves, and throws UNAVAILABLE. */
  join(subjects: Watched[], listenerFor: (subject: Subject) => Listener): void;
  readAgain(): void;
  catchingUp(): (() => boolean)[];
  leave(): void;
}

/** One timer looks at the clock for all watchers, which also holds where the clock is set. */
const TICK_MS = 100;
const RETRY_MS = 500;
const POLL_MS = 500;

/** Keeps the storefront's subscribers right: by the change log, and by the clock. */
export class LiveStock {
  /** Its own subscriptions to the feed. */
  feedSubscribers = 0;
  private readonly channels = new Map<Channel, ChannelWatchers>();
  private readonly baskets = new Set<BasketStream>();
  private readonly closing = new AbortController();
  private subscriptions = 0;
  /** The latest time that any watcher has been moved on to, by a tick or by a read between two. */
  private latestMs = 0;
  /** By `performance.now()`: when the database last answered a poll. */
  private reachedAt = 0;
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
    subjects: Watched[],
    withVariants: boolean,
    client: string | null,
  ): PushStream<ProductAnswer> {
    const membership = this.enrol(channel, subjects.length, client);
    const stream = new StockStream(channel, withVariants, membership.leave);
    membership.join(subjects, (subject) => stream.listenerFor(subject));
    return stream;
  }

  /** `subjects` has one for each of the basket's products, in the order of `wanted`. */
  subscribeBasket(
    channel: Channel,
    basket: Basket,
    subjects: Watched[],
    client: string | null,
  ): PushStream<BasketAnswer> {
    // Each line is kept in the last answer too.
    const { join, leave, ...rest } = this.enrol(
      channel,
      subjects.length + basket.lines.length,
      client,
    );
    const onClose = (): void => {
      this.baskets.delete(stream);
      leave();
    };
    const stream = new BasketStream(channel, basket, { ...rest, now: this.now, onClose });
    join(subjects, () => stream.nextListener());
    this.baskets.add(stream);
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

  private enrol(channel: Channel, listeners: number, client: string | null): Membership {
    const watchers = this.watchersOf(channel);
    const reservation = this.services.budget.reserve(client, listeners * BYTES.listener);
    const joined = new Map<Listener, Watcher>();
    if (this.subscriptions++ === 0) this.startFollowing();
    const leave = (): void => {
      for (const [listener, watcher] of joined) watchers.leave(watcher, listener);
      reservation.release();
      if (watchers.productCount === 0) void this.forget(channel, watchers);
      if (--this.subscriptions === 0) void this.stopFollowing();
    };
    const join: Membership["join"] = (subjects, listenerFor) => {
      try {
        for (const { subject, variants } of subjects) {
          const listener = listenerFor(subject);
          joined.set(
            listener,
            watchers.join(normaliseSubject(subject), variants, listener, client),
          );
        }
      } catch (error) {
        leave();
        throw error;
      }
    };
    const readAgain = (): void => {
      for (const watcher of joined.values()) watchers.refresh(watcher, client);
    };
    const catchingUp: Membership["catchingUp"] = () =>
      [...joined.values()].map((watcher) => watcher.catchingUp());
    return { reservation, join, readAgain, catchingUp, leave };
  }

  private watchersOf(channel: Channel): ChannelWatchers {
    const { budget, staleness, feed } = this.services;
    const context = {
      budget,
      staleness,
      silentMs: () => Math.max(performance.now() - this.reachedAt, feed.stats.lagSeconds * 1000),
      now: this.now,
      log: this.log,
      signal: this.closing.signal,
    };
    const watchers =
      this.channels.get(channel) ?? new ChannelWatchers(channel, this.readerOf(channel), context);
    this.channels.set(channel, watchers);
    return watchers;
  }

  /** A channel that a reload has replaced would otherwise be kept, and polled, for good. */
  private async forget(channel: Channel, watchers: ChannelWatchers): Promise<void> {
    await watchers.settled();
    if (this.channels.get(channel)?.productCount === 0) this.channels.delete(channel);
  }

  private startFollowing(): void {
    this.reachedAt = performance.now();
    this.following = [
      runInBackground((signal) => this.followLog(signal)),
      runInBackground((signal) => this.followClock(signal)),
      runInBackground((signal) =>
        repeat(
          signal,
          () => this.poll(),
          () => RETRY_MS,
        ),
      ),
    ];
  }

  /** For what the log does not tell. The watchers take up the staleness at the next tick. */
  private async poll(): Promise<number> {
    await Promise.all([...this.channels.keys()].map((one) => this.services.staleness.of(one)));
    this.reachedAt = performance.now();
    for (const watchers of this.channels.values())
      await watchers.followVariants(this.services.database);
    return POLL_MS;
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
        for (const watchers of this.channels.values()) watchers.onChange(record);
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
      for (const basket of this.baskets) basket.followClock(now);
      for (const watchers of this.channels.values()) {
        await watchers.followStaleness();
        await watchers.followClock();
      }
      await pause(TICK_MS, signal);
    }
  }
}
