/** The one cost model: what work costs in look-ups, and what things take in bytes. */
import { KiB } from "../base/limits.js";
import type { AvailabilityRecord } from "../domain/record.js";

/**
 * What work costs, in look-ups of one record. A price never depends on what a channel's records
 * hold, or a refusal would tell of the stock above its cap.
 */
export const COST = {
  /** One request of the rate limit. It covers an operation's first look-ups. */
  request: 200,
  /** One product, over all its nodes. */
  sum: 20,
  /** A read that no index bounds. */
  scan: 2_000,
  introspection: 2_000,
  /** Parsing and validating one byte of a request. */
  byte: 1 / 32,
} as const;

/** About what each of these takes, besides its text. */
export const BYTES = {
  operation: 4 * KiB,
  documentToken: 300,
  row: 200,
  record: 800,
  window: 250,
  /** One field of a reply. */
  value: 16,
  /** Looking through a window takes about as long as writing this much of a reply. */
  windowSearch: 2,
  /** One product on a channel, which its subscribers share. */
  watcher: 2 * KiB,
  /** Each variant of a parent that is watched. */
  variant: KiB,
  /** One product in one subscription. */
  listener: 256,
  /** One step of a timeline that is kept. */
  step: 128,
} as const;

/** Far past what any input may have, and well within the stack. */
const MAX_DEPTH = 1_000;

/** About how many bytes of heap a JSON value takes, which can be twenty times its text. */
export function footprintOf(value: unknown, depth = 0): number {
  if (typeof value === "string") return 24 + value.length;
  if (typeof value !== "object" || value === null) return 8;
  if (depth > MAX_DEPTH) return Number.POSITIVE_INFINITY;
  let bytes = 64;
  if (Array.isArray(value)) {
    for (const item of value) bytes += footprintOf(item, depth + 1);
  } else {
    for (const name in value) bytes += name.length + footprintOf(value[name as never], depth + 1);
  }
  return bytes;
}

/** The parts of a row that make it large. */
export interface RowSize {
  /** What a read's `maxBytes` counts. */
  storedBytes: number;
  keyBytes: number;
  windows: number;
  /** A record's `itemAttributes`, or a dead letter's body. */
  payloadBytes: number;
}

/** The size of a row that holds little but its key. */
export function smallRow(key: string): RowSize {
  return { storedBytes: key.length, keyBytes: key.length, windows: 0, payloadBytes: 0 };
}

/** A row that is kept as it was read. */
export function bytesOfRow({ key, record }: { key: string; record: string }): number {
  return BYTES.row + key.length + Buffer.byteLength(record);
}

/** A record that is kept decoded. */
export function bytesOfRecord(record: AvailabilityRecord): number {
  const { encodedKey, futureAvailability, itemAttributes } = record;
  const windows = BYTES.window * futureAvailability.length;
  return BYTES.record + 2 * encodedKey.length + windows + footprintOf(itemAttributes);
}
