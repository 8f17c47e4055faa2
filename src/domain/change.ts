import type { Cursor } from "./cursor.js";
import type { Figure } from "./figure.js";
import type { Decision } from "./outcomes.js";
import type { AvailabilityRecord } from "./record.js";

export type Transition = "FIRST_IN_STOCK" | "BACK_IN_STOCK" | "OUT_OF_STOCK";

/** What a subscriber is sent: a change, or a record from its snapshot. */
export interface FeedItem {
  cursor: Cursor | null;
  record: AvailabilityRecord;
  /** At the moment of a change's commit. A snapshot's record has none, and goes by the clock. */
  figure?: Figure;
  previousSellableQuantity: number | null;
  transition: Transition | null;
}

/** An accepted update, at its position in the log. */
export interface Change extends FeedItem {
  cursor: Cursor;
  figure: Figure;
}

/** The changes that directly follow a cursor, with none left out. */
export interface LogSegment {
  after: Cursor;
  changes: Change[];
}

/** Stock has turned if it differs from what the log last said, or from what the clock had made of it. */
export function transitionOf({ figure, previous }: Decision): Transition | null {
  if (figure === null) return null;
  const inStock = figure > 0;
  if (previous === null) return inStock ? "FIRST_IN_STOCK" : null;
  const differs = (before: Figure): boolean => before !== null && before > 0 !== inStock;
  if (!differs(previous.loggedQuantity) && !differs(previous.figure)) return null;
  return inStock ? "BACK_IN_STOCK" : "OUT_OF_STOCK";
}
