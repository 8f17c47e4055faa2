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
    for (const [name, item] of Object.entries(value))
      bytes += name.length + footprintOf(item, depth + 1);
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
