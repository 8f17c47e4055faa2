import { sameAnswer } from "../../domain/channel/answers.js";
import type { Channel } from "../../domain/channel/channel.js";
import { PushStream } from "../../feed/push-stream.js";
import { type ProductAnswer, toProductAnswer } from "../product-answer.js";
import type { Subject } from "../selection.js";
import type { Listener } from "./watcher.js";

/** One product of a subscription. */
interface Entry {
  asked: Subject;
  lastSent?: ProductAnswer;
}

/** One subscription. It holds only the latest answer for each product, which its watcher shares. */
export class StockStream extends PushStream<ProductAnswer> {
  private readonly unsent = new Map<Entry, ProductAnswer>();
  private wake: (() => void) | null = null;
  private closed = false;

  constructor(
    private readonly channel: Channel,
    private readonly onClose: () => void,
  ) {
    super();
  }

  listenerFor(asked: Subject): Listener {
    const entry: Entry = { asked };
    return (answer) => {
      this.unsent.set(entry, answer);
      this.wake?.();
    };
  }

  async ready(): Promise<boolean> {
    if (!this.closed && this.unsent.size === 0) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      this.wake = null;
    }
    return !this.closed;
  }

  take(): ProductAnswer | undefined {
    for (const [entry, answer] of this.unsent) {
      this.unsent.delete(entry);
      const { asked, lastSent } = entry;
      if (lastSent && sameAnswer(lastSent, answer)) continue;
      entry.lastSent = answer;
      const isAsAsked = answer.productId === asked.productId && answer.storeId === asked.storeId;
      return isAsAsked ? answer : toProductAnswer(this.channel, asked, answer);
    }
    return undefined;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.unsent.clear();
    this.onClose();
    this.wake?.();
  }
}
