import { KiB, LIMITS } from "../limits.js";
import { decodeJson, type RawEvent } from "./raw-event.js";
import { type ScanResult, ValueScanner } from "./value-scanner.js";

/** An event with its place in a file. */
export interface FileEvent extends RawEvent {
  body: Uint8Array;
  line: number;
  /** The input ended inside it, so the rest may still be on its way. */
  unfinished?: boolean;
}

const [NEWLINE, QUOTE, COMMA] = Buffer.from('\n",');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from("{}[]");
const SPACE = 0x20;
const BOM = Buffer.from("\ufeff");
const TOO_LARGE = `the event is larger than the limit of ${LIMITS.eventBytes} bytes`;
const SAMPLE_BYTES = 4 * KiB;

/** Pauses until the next chunk comes. */
type Reading<T> = Generator<void, T, void>;

/**
 * Cuts bytes into JSON values, however they are laid out: one a line, indented, or inside arrays.
 * Where one is broken, it finds the next by the layout, so that the damage goes no further.
 */
export class Splitter {
  private bytes: Buffer = Buffer.alloc(0);
  /** The start of what has not been given out. Offsets below count from here. */
  private start = 0;
  private ended = false;
  private line = 1;
  /** The white space that the current line begins with, and whether that is all of it so far. */
  private indent = 0;
  private inIndent = true;
  private openArrays = 0;
  private found: FileEvent[] = [];
  private readonly reading = this.readAll();

  /** Returns the events that this chunk completes. */
  write(chunk: Buffer): FileEvent[] {
    const rest = this.bytes.subarray(this.start);
    this.bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    this.start = 0;
    return this.resume();
  }

  end(): FileEvent[] {
    this.ended = true;
    return this.resume();
  }

  private resume(): FileEvent[] {
    this.reading.next();
    return this.found.splice(0);
  }

  private *readAll(): Reading<void> {
    for (;;) {
      const byte = this.bytes[this.start] ?? (yield* this.peek(0));
      if (byte === undefined) break;
      if (byte === NEWLINE) {
        this.start++;
        this.line++;
        [this.indent, this.inIndent] = [0, true];
      } else if (byte <= SPACE && byte !== 0) {
        this.start++;
        if (this.inIndent) this.indent++;
      } else if (
        byte === BOM[0] &&
        (yield* this.peek(1)) === BOM[1] &&
        (yield* this.peek(2)) === BOM[2]
      ) {
        this.start += BOM.length;
      } else {
        const startsLine = this.inIndent;
        this.inIndent = false;
        if (startsLine && byte === OPEN_OBJECT && this.readWholeLine()) continue;
        if (byte === OPEN_OBJECT || (byte === QUOTE && this.openArrays > 0))
          yield* this.readValue();
        else if (byte === OPEN_ARRAY || byte === CLOSE_ARRAY || byte === COMMA)
          this.passPunctuation(byte);
        else yield* this.readOther();
      }
    }
    if (this.openArrays > 0) {
      const problem = "not valid JSON: it ends inside an array, so events may be missing";
      this.found.push({ problem, body: Buffer.alloc(0), line: this.line, unfinished: true });
    }
  }

  private passPunctuation(byte: number): void {
    if (byte === OPEN_ARRAY) this.openArrays++;
    else if (byte === CLOSE_ARRAY && this.openArrays > 0) this.openArrays--;
    this.start++;
  }

  /** Most files have one event a line, and parsing that line is all the scan it needs. */
  private readWholeLine(): boolean {
    const length = this.bytes.indexOf(NEWLINE as number, this.start) - this.start;
    if (length < 0 || length > LIMITS.eventBytes) return false;
    if (this.bytes[this.start + length - 1] !== CLOSE_OBJECT) return false;
    const { value, body, problem } = decodeJson(this.slice(length));
    if (problem) return false;
    this.found.push({ value, body, line: this.line });
    this.start += length;
    return true;
  }

  private *readValue(): Reading<void> {
    const scanner = new ValueScanner();
    let result = scanner.scan(this.bytes, this.start);
    let length = scanner.position - this.start;
    while (
      result === "incomplete" &&
      length <= LIMITS.eventBytes &&
      (yield* this.peek(length)) !== undefined
    ) {
      result = scanner.scan(this.bytes, this.start + length);
      length = scanner.position - this.start;
    }
    if (result !== "broken" && length > LIMITS.eventBytes)
      return yield* this.holdsLaterValues(length)
        ? this.readBroken(false)
        : this.skipLarge(scanner, result);
    if (result !== "complete") return yield* this.readBroken(result === "incomplete");

    const event = decodeJson(this.slice(length));
    // Brackets that balance only across lines may have taken in good ones.
    if (event.problem && scanner.newlines > 0) return yield* this.readBroken(false);
    this.found.push({ ...event, line: this.line });
    this.start += length;
    this.line += scanner.newlines;
  }

  /** A line that was cut off inside a list takes the lines after it for that list's items. */
  private holdsLaterValues(length: number): boolean {
    return new RegExp(`\\n[ \\t]{0,${this.indent}}\\{`).test(this.slice(length).toString("latin1"));
  }

  /** Passes over a value that is too large, without holding it. */
  private *skipLarge(scanner: ValueScanner, soFar: ScanResult): Reading<void> {
    this.found.push({
      problem: TOO_LARGE,
      body: Buffer.from(this.slice(SAMPLE_BYTES)),
      line: this.line,
    });
    let result = soFar;
    this.start = scanner.position;
    while (result === "incomplete" && (yield* this.peek(0)) !== undefined) {
      result = scanner.scan(this.bytes, this.start);
      this.start = scanner.position;
    }
    this.line += scanner.newlines;
  }

  /** Something that is no object: one item of an array, or else a line that is not an event. */
  private *readOther(): Reading<void> {
    const length = yield* this.find(
      0,
      (byte) => byte <= SPACE || byte === COMMA || byte === CLOSE_ARRAY,
    );
    const item = this.openArrays > 0 ? decodeJson(this.slice(length)) : null;
    if (!item || item.problem) return yield* this.readBroken(false);
    this.found.push({ ...item, line: this.line });
    this.start += length;
  }

  private *readBroken(cutOff: boolean): Reading<void> {
    const length = yield* this.brokenLength();
    const { line } = this;
    const body = this.slice(length);
    const atEnd = (yield* this.peek(length)) === undefined;
    this.line += body.reduce((count, byte) => count + Number(byte === NEWLINE), 0);
    this.start += length;
    this.openArrays = 0;
    if (length <= LIMITS.eventBytes) {
      this.found.push({ ...decodeJson(body), line, unfinished: cutOff && atEnd });
      return;
    }
    const problem = `not valid JSON: the rest of this line, over ${LIMITS.eventBytes} bytes, is passed over`;
    this.found.push({ problem, body: Buffer.from(body.subarray(0, SAMPLE_BYTES)), line });
    while (((yield* this.peek(0)) ?? NEWLINE) !== NEWLINE) {
      const newline = this.bytes.indexOf(NEWLINE as number, this.start);
      this.start = newline < 0 ? this.bytes.length : newline;
    }
  }

  /** One line, unless the value is indented: then it runs to a brace as far left as it began. */
  private *brokenLength(): Reading<number> {
    const isNewline = (byte: number): boolean => byte === NEWLINE;
    const isObject = this.bytes[this.start] === OPEN_OBJECT;
    let end = yield* this.find(0, isNewline);
    for (let first = true; isObject && end <= LIMITS.eventBytes; first = false) {
      const text = yield* this.find(end, (byte) => byte > SPACE);
      const byte = yield* this.peek(text);
      if (byte === undefined || (first && byte !== QUOTE)) break;
      const indent = text - this.slice(text).lastIndexOf(NEWLINE as number) - 1;
      if (indent <= this.indent && byte === CLOSE_OBJECT) return text + 1;
      if (indent <= this.indent && (byte === OPEN_OBJECT || byte === OPEN_ARRAY)) break;
      end = yield* this.find(text, isNewline);
    }
    return end;
  }

  /** The offset of the first wanted byte, or of the input's end, or just past the size limit. */
  private *find(from: number, wanted: (byte: number) => boolean): Reading<number> {
    let offset = from;
    for (; offset <= LIMITS.eventBytes; offset++) {
      const byte = this.bytes[this.start + offset] ?? (yield* this.peek(offset));
      if (byte === undefined || wanted(byte)) break;
    }
    return offset;
  }

  /** Undefined at the end of the input. */
  private *peek(offset: number): Reading<number | undefined> {
    while (this.start + offset >= this.bytes.length && !this.ended) yield;
    return this.bytes[this.start + offset];
  }

  private slice(length: number): Buffer {
    return this.bytes.subarray(this.start, this.start + length);
  }
}
