import { untilAvailable } from "../../base/loops.js";
import type { Channel } from "../../domain/channel/channel.js";
import type { FeedAnswer } from "../../domain/channel/feed.js";
import { type Cursor, parseCursor } from "../../domain/cursor.js";
import type { Backlog, BacklogRead, Backlogs } from "../../feed/backlog.js";
import { type PaceRead, PushStream } from "../../feed/push-stream.js";
import { BYTES } from "../../overload/cost.js";
import type { FeedPage } from "../../store/answers/read-feed.js";

export interface AnswerSource {
  backlogs: Backlogs;
  paceRead: PaceRead;
  read(after: Cursor): Promise<FeedPage>;
  /** Resolves once the feed no longer ends at this cursor, or the signal aborts. */
  whenPast(cursor: Cursor, signal: AbortSignal): Promise<void>;
}

/** A position in a channel's feed. It holds one page at most, so a slow reader only skips more. */
export class AnswerStream extends PushStream<FeedAnswer> {
  private readonly closing = new AbortController();
  private backlog: Backlog<FeedAnswer> | null = null;
  private isAtEnd = false;

  constructor(
    override readonly channel: Channel,
    private readonly source: AnswerSource,
    /** All up to here has been sent. */
    private cursor: Cursor,
    private readonly onClose: () => void,
  ) {
    super();
  }

  async ready(): Promise<boolean> {
    const { signal } = this.closing;
    try {
      while (!signal.aborted) {
        if (this.backlog && !this.backlog.isEmpty) return true;
        if (this.backlog) this.finishBacklog(this.backlog);
        if (this.isAtEnd) await this.source.whenPast(this.cursor, signal);
        signal.throwIfAborted();
        await untilAvailable(() => this.source.paceRead(this.load), signal);
      }
    } catch (error) {
      const wanted = !signal.aborted;
      this.close();
      if (wanted) throw error;
    }
    return false;
  }

  take(): FeedAnswer | undefined {
    const answer = this.backlog?.take();
    if (answer) this.cursor = parseCursor(answer.cursor);
    return answer;
  }

  override resumeFrom({ cursor }: this): void {
    this.cursor = cursor;
  }

  close(): void {
    this.backlog?.release();
    this.backlog = null;
    if (this.closing.signal.aborted) return;
    this.closing.abort();
    this.onClose();
  }

  private readonly load = async (): Promise<void> => {
    const read = async (): Promise<BacklogRead<FeedAnswer>> => {
      const { answers, end, hasNextPage } = await this.source.read(this.cursor);
      this.isAtEnd = !hasNextPage;
      return { rows: answers, end, bytesOf };
    };
    this.backlog = await this.source.backlogs.load("quick", read, this.closing.signal);
    if (this.closing.signal.aborted) this.close();
  };

  /** What was evicted is read again. */
  private finishBacklog(backlog: Backlog<FeedAnswer>): void {
    backlog.release();
    this.cursor = backlog.end ?? this.cursor;
    this.isAtEnd &&= backlog.end !== null;
    this.backlog = null;
  }
}

function bytesOf({ productId, storeId }: FeedAnswer): number {
  return 2 * (BYTES.row + productId.length + (storeId?.length ?? 0));
}
