import type { Key } from "./key.js";
import type { Timestamp } from "./timestamp.js";
import type { Windows } from "./window.js";

/** What one valid event says about one record. */
export interface Update extends Windows {
  key: Key;
  computeTs: Timestamp;
  eventId: string | null;
  eventTime: Timestamp | null;
  /** Undefined where the update inherits the record's. */
  itemAttributes: unknown;
  /** True for a retirement, which no event is. */
  retired?: boolean;
  /** Set where a stored record is written again, and keeps its time. */
  acceptedAt?: Timestamp;
}

/** An update that was accepted. */
export interface AvailabilityRecord extends Update {
  encodedKey: string;
  acceptedAt: Timestamp;
  /** A retired record has one endless window of zero. */
  retired: boolean;
}
