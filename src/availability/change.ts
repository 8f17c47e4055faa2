import type { Cursor } from "./cursor.js";
import type { AvailabilityRecord } from "./record.js";

export type Transition = "FIRST_IN_STOCK" | "BACK_IN_STOCK" | "OUT_OF_STOCK";

/** What a subscriber is sent: a change, or a record from its snapshot. */
export interface FeedItem {
  cursor: Cursor | null;
  record: AvailabilityRecord;
  previousSellableQuantity: number | null;
  transition: Transition | null;
}

/** An accepted update, at its place in the log. */
export interface Change extends FeedItem {
  cursor: Cursor;
}

/** The changes that directly follow a cursor, with none left out. */
export interface LogSegment {
  after: Cursor;
  changes: Change[];
}

export function transitionOf(previous: number | null, sellable: number): Transition | null {
  if (previous === null) return sellable > 0 ? "FIRST_IN_STOCK" : null;
  if (previous > 0) return sellable > 0 ? null : "OUT_OF_STOCK";
  return sellable > 0 ? "BACK_IN_STOCK" : null;
}
