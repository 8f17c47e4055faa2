import { LRUCache } from "lru-cache";
import type { FeedItem } from "../availability/change.js";
import type { Cursor } from "../availability/cursor.js";

/** Items that one subscriber has read from the database and not yet sent. */
export interface Backlog {
  /** The next one is last. */
  items: FeedItem[];
  /** The subscriber's cursor once they are all sent. */
  end: Cursor;
}

const MOST_ITEMS = 200_000;

/**
 * Holds all subscribers' backlogs within one budget. Past it, the backlogs that have been left
 * unread for longest are dropped, so subscribers that stall cannot crowd out those that read.
 */
export type Backlogs = LRUCache<object, Backlog>;

export function createBacklogs(mostItems: number = MOST_ITEMS): Backlogs {
  return new LRUCache({ maxSize: mostItems, sizeCalculation: ({ items }) => items.length + 1 });
}
