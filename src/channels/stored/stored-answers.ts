import { TaskList } from "../../base/named-lists.js";
import type { Channel } from "../../domain/channel/channel.js";
import type { AnswerFilter, FeedAnswer } from "../../domain/channel/feed.js";
import type { Cursor } from "../../domain/cursor.js";
import { momentAt } from "../../domain/timestamp.js";
import { Backlogs } from "../../feed/backlog.js";
import type { PaceRead, PushStream } from "../../feed/push-stream.js";
import type { Resources } from "../../overload/resources.js";
import { Semaphore } from "../../overload/semaphore.js";
import {
  isListScan,
  type ListPage,
  type ListQuery,
  listAnswers,
} from "../../store/answers/list-answers.js";
import {
  type FeedPage,
  type FeedQuery,
  isFeedScan,
  readFeed,
} from "../../store/answers/read-feed.js";
import { type FeedStatus, readFeedStatus } from "../../store/answers/read-status.js";
import type { Lanes } from "../../store/connection/lanes.js";
import { keyOf } from "./channel-key.js";
import { FOLLOWER_TIMES, type FollowerContext, followChannel } from "./follower.js";
import { LiveFeed } from "./live-feed.js";

export type FollowerParts = Pick<FollowerContext, "lanes" | "onMixed" | "log"> &
  Partial<typeof FOLLOWER_TIMES>;

/** The channels' stored answers: this replica's part in keeping them, and its reads of their feeds. */
export class StoredAnswers {
  /** Of the channels that have subscribers. */
  private readonly live = new Map<Channel, LiveFeed>();
  private readonly backlogs: Backlogs;

  constructor(
    private readonly lanes: Lanes,
    resources: Resources,
    private readonly now: () => number,
  ) {
    this.backlogs = new Backlogs(resources);
  }

  get subscriptions(): number {
    return [...this.live.values()].reduce((sum, { streams }) => sum + streams.size, 0);
  }

  /** Runs a follower for each channel that it is given. They read through the lanes of `parts`. */
  followers(parts: FollowerParts): TaskList<Channel> {
    const shared = {
      ...FOLLOWER_TIMES,
      ...parts,
      now: this.now,
      permits: null,
      // A batch that ran out of time would only be planned again.
      timeoutMs: Number.POSITIVE_INFINITY,
      turns: new Semaphore(1),
    };
    return new TaskList((channel, signal) => {
      const context = { ...shared, log: parts.log.child({ channel: channel.name }) };
      return followChannel(channel, context, signal);
    });
  }

  status(channel: Channel): Promise<FeedStatus> {
    return readFeedStatus(this.lanes.lookups, keyOf(channel), momentAt(this.now()));
  }

  page(channel: Channel, query: FeedQuery): Promise<FeedPage> {
    return readFeed(
      this.lanes[isFeedScan(query.filter) ? "scans" : "pages"],
      keyOf(channel),
      query,
    );
  }

  list(channel: Channel, query: ListQuery): Promise<ListPage> {
    return listAnswers(this.lanes[isListScan(query) ? "scans" : "pages"], keyOf(channel), query);
  }

  subscribe(
    channel: Channel,
    filter: AnswerFilter,
    after: Cursor,
    paceRead: PaceRead,
  ): PushStream<FeedAnswer> {
    const onIdle = (): void => void this.live.delete(channel);
    const feed = this.live.get(channel) ?? new LiveFeed(channel, this.lanes, this.backlogs, onIdle);
    this.live.set(channel, feed);
    return feed.subscribe(filter, after, paceRead);
  }

  async close(): Promise<void> {
    await Promise.all([...this.live.values()].map((feed) => feed.close()));
  }
}
