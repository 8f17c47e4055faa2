import DataLoader from "dataloader";
import type { Logger } from "pino";
import type { FeedItem, LogSegment } from "../domain/change.js";
import type { Cursor } from "../domain/cursor.js";
import type { ChangeFilter } from "../domain/filter.js";
import type { Resources } from "../overload/resources.js";
import type { Lanes } from "../store/connection/lanes.js";
import { readHead } from "../store/log/read-changes.js";
import type { Store } from "../store/store.js";
import { Backlogs } from "./backlog.js";
import type { PaceRead, PushStream } from "./push-stream.js";
import { type Start, Subscriber, type SubscriberContext } from "./subscriber.js";
import { Tail } from "./tail.js";

export interface FeedStats {
  subscribers: number;
  liveQueues: number;
  indexedProducts: number;
  backlogBytes: number;
  lagSeconds: number;
}

/** Serves this process's subscribers from the change log, whichever replica wrote to it. */
export class Feed {
  private readonly subscribers = new Set<Subscriber>();
  private readonly tail: Tail;
  private readonly context: SubscriberContext;

  constructor(
    private readonly store: Pick<Store, "background" | "notifier">,
    lanes: Lanes,
    resources: Resources,
    log: Logger,
  ) {
    this.tail = new Tail(store.background, log);
    store.notifier.onNotified(() => this.tail.wake());
    // Subscribers that arrive together share one read.
    const heads = new DataLoader<"head", Cursor>(
      async (askers) => new Array(askers.length).fill(await readHead(store.background)),
      { cache: false, batchScheduleFn: (send) => setImmediate(send) },
    );
    this.context = {
      lanes,
      tail: this.tail,
      backlogs: new Backlogs(resources),
      readHead: () => heads.load("head"),
      onClose: (subscriber) => this.subscribers.delete(subscriber),
    };
  }

  get stats(): FeedStats {
    return {
      subscribers: this.subscribers.size,
      liveQueues: this.tail.queues.all.size,
      indexedProducts: this.tail.queues.productCount,
      backlogBytes: this.context.backlogs.budget.used,
      lagSeconds: this.tail.lagSeconds,
    };
  }

  subscribe(filter: ChangeFilter, start: Start, paceRead: PaceRead): PushStream<FeedItem> {
    const subscriber = new Subscriber(this.context, filter, start, paceRead);
    this.subscribers.add(subscriber);
    return subscriber;
  }

  /** Passes on a commit of this process: to its own subscribers, and as a hint to other replicas. */
  announce(appended: LogSegment): void {
    this.tail.offer(appended);
    this.store.notifier.notify();
  }

  async close(): Promise<void> {
    for (const subscriber of this.subscribers) subscriber.close();
    await this.tail.close();
  }
}
