import { LIMITS } from "../../base/limits.js";

/** A step of reading. It pauses, by yielding, until the next chunk comes. */
export type Reading<T> = Generator<void, T, void>;

/** The part of a stream that has arrived and is not yet used. Offsets count from its start. */
export class ByteWindow {
  bytes: Buffer = Buffer.alloc(0);
  start = 0;
  ended = false;

  append(chunk: Buffer): void {
    const rest = this.bytes.subarray(this.start);
    this.bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    this.start = 0;
  }

  /** Undefined where that byte has not arrived. */
  at(offset: number): number | undefined {
    return this.bytes[this.start + offset];
  }

  slice(length: number): Buffer {
    return this.bytes.subarray(this.start, this.start + length);
  }

  /** Undefined past the end of the stream. */
  *peek(offset: number): Reading<number | undefined> {
    while (this.start + offset >= this.bytes.length && !this.ended) yield;
    return this.at(offset);
  }

  /** The offset of the first wanted byte, or of the stream's end, or just past an event's limit. */
  *find(from: number, wanted: (byte: number) => boolean): Reading<number> {
    let offset = from;
    for (; offset <= LIMITS.eventBytes; offset++) {
      const byte = this.at(offset) ?? (yield* this.peek(offset));
      if (byte === undefined || wanted(byte)) break;
    }
    return offset;
  }

  /** Drops all that comes before the next such byte, without holding it. */
  *skipTo(byte: number): Reading<void> {
    while (((yield* this.peek(0)) ?? byte) !== byte) {
      const found = this.bytes.indexOf(byte, this.start);
      this.start = found < 0 ? this.bytes.length : found;
    }
  }
}
