import { KiB, LIMITS } from "../../base/limits.js";
import { type Problem, problemOf } from "../../domain/problem.js";
import { decodeJson, type RawEvent } from "../raw-event.js";
import { ByteWindow, type Reading } from "./byte-window.js";
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  NEWLINE,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from "./json-bytes.js";
import { type ScanResult, ValueScanner } from "./value-scanner.js";

/** An event with its place in a file. */
export interface FileEvent extends RawEvent {
  body: Uint8Array;
  line: number;
  /** The input ended inside it, so the rest may still be on its way. */
  unfinished?: boolean;
}

const BOM = Buffer.from("\ufeff");
const SAMPLE_BYTES = 4 * KiB;

const truncated = (cause: string): Problem => ({ ...problemOf(cause), truncated: true });
const TOO_LARGE = truncated(`the event is larger than the limit of ${LIMITS.eventBytes} bytes`);

/**
 * Cuts bytes into JSON values, however they are laid out: one a line, indented, or inside arrays.
 * Where one is broken, it finds the next by the layout, so that the damage goes no further.
 */
export class Splitter {
  private readonly input = new ByteWindow();
  private line = 1;
  /** The white space that the current line begins with, and whether that is all of it so far. */
  private indent = 0;
  private inIndent = true;
  private openArrays = 0;
  private found: FileEvent[] = [];
  private readonly reading = this.readAll();

  /** Returns the events that this chunk completes. */
  write(chunk: Buffer): FileEvent[] {
    this.input.append(chunk);
    return this.resume();
  }

  end(): FileEvent[] {
    this.input.ended = true;
    return this.resume();
  }

  private resume(): FileEvent[] {
    this.reading.next();
    return this.found.splice(0);
  }

  private *readAll(): Reading<void> {
    const { input } = this;
    for (;;) {
      const byte = input.at(0) ?? (yield* input.peek(0));
      if (byte === undefined) break;
      if (byte === NEWLINE) {
        input.start++;
        this.line++;
        [this.indent, this.inIndent] = [0, true];
      } else if (byte <= SPACE && byte !== 0) {
        input.start++;
        if (this.inIndent) this.indent++;
      } else if (byte === BOM[0] && (yield* this.isAtBom())) {
        input.start += BOM.length;
      } else {
        const startsLine = this.inIndent;
        this.inIndent = false;
        if (startsLine && byte === OPEN_OBJECT && this.readWholeLine()) continue;
        yield* this.readItem(byte);
      }
    }
    if (this.openArrays > 0) {
      const problem = truncated(
        "not valid JSON: it ends inside an array, so events may be missing",
      );
      this.found.push({ problem, body: Buffer.alloc(0), line: this.line, unfinished: true });
    }
  }

  private *isAtBom(): Reading<boolean> {
    const { input } = this;
    yield* input.peek(BOM.length - 1);
    return input.slice(BOM.length).equals(BOM);
  }

  private *readItem(byte: number): Reading<void> {
    const { input } = this;
    const inArray = this.openArrays > 0;
    // Outside an array, only a string that holds an object is told from a line of other text.
    const isString = byte === QUOTE && (inArray || (yield* input.peek(1)) === OPEN_OBJECT);
    if (byte === OPEN_OBJECT || isString) return yield* this.readValue();
    if (byte === OPEN_ARRAY) this.openArrays++;
    else if (byte === CLOSE_ARRAY) this.openArrays -= Number(inArray);
    else if (byte !== COMMA) return yield* this.readOther();
    input.start++;
  }

  /** Most files have one event a line, and parsing that line is all the scan it needs. */
  private readWholeLine(): boolean {
    const { input } = this;
    const length = input.bytes.indexOf(NEWLINE, input.start) - input.start;
    if (length < 0 || length > LIMITS.eventBytes) return false;
    if (input.at(length - 1) !== CLOSE_OBJECT) return false;
    const { value, body, problem } = decodeJson(input.slice(length));
    if (problem) return false;
    this.found.push({ value, body, line: this.line });
    input.start += length;
    return true;
  }

  private *readValue(): Reading<void> {
    const { input } = this;
    const scanner = new ValueScanner();
    let result = scanner.scan(input.bytes, input.start);
    let length = scanner.position - input.start;
    while (
      result === "incomplete" &&
      length <= LIMITS.eventBytes &&
      (yield* input.peek(length)) !== undefined
    ) {
      result = scanner.scan(input.bytes, input.start + length);
      length = scanner.position - input.start;
    }
    if (result !== "broken" && length > LIMITS.eventBytes) {
      if (this.holdsLaterValues(length)) return yield* this.readBroken(false);
      return yield* this.skipLarge(scanner, result);
    }
    if (result !== "complete") return yield* this.readBroken(result === "incomplete");

    const event = decodeJson(input.slice(length));
    // Brackets that balance only across lines may have taken in good ones.
    if (event.problem && scanner.newlines > 0) return yield* this.readBroken(false);
    this.found.push({ ...event, line: this.line });
    input.start += length;
    this.line += scanner.newlines;
  }

  /** A line that was cut off inside a list takes the lines after it for that list's items. */
  private holdsLaterValues(length: number): boolean {
    const { input } = this;
    return new RegExp(`\\n[ \\t]{0,${this.indent}}\\{`).test(
      input.slice(length).toString("latin1"),
    );
  }

  /** Passes over a value that is too large, without holding it. */
  private *skipLarge(scanner: ValueScanner, soFar: ScanResult): Reading<void> {
    const { input } = this;
    this.found.push({
      problem: TOO_LARGE,
      body: Buffer.from(input.slice(SAMPLE_BYTES)),
      line: this.line,
    });
    let result = soFar;
    input.start = scanner.position;
    while (result === "incomplete" && (yield* input.peek(0)) !== undefined) {
      result = scanner.scan(input.bytes, input.start);
      input.start = scanner.position;
    }
    this.line += scanner.newlines;
  }

  /** Something that is no object: one item of an array, or else a line that is not an event. */
  private *readOther(): Reading<void> {
    const { input } = this;
    const length = yield* input.find(
      0,
      (byte) => byte <= SPACE || byte === COMMA || byte === CLOSE_ARRAY,
    );
    const item = this.openArrays > 0 ? decodeJson(input.slice(length)) : null;
    if (!item || item.problem) return yield* this.readBroken(false);
    this.found.push({ ...item, line: this.line });
    input.start += length;
  }

  private *readBroken(cutOff: boolean): Reading<void> {
    const { input } = this;
    const length = yield* this.brokenLength();
    const { line } = this;
    const body = input.slice(length);
    const atEnd = (yield* input.peek(length)) === undefined;
    this.line += body.reduce((count, byte) => count + Number(byte === NEWLINE), 0);
    input.start += length;
    this.openArrays = 0;
    if (length <= LIMITS.eventBytes) {
      this.found.push({ ...decodeJson(body), line, unfinished: cutOff && atEnd });
      return;
    }
    const problem = truncated(
      `not valid JSON: the rest of this line, over ${LIMITS.eventBytes} bytes, is passed over`,
    );
    this.found.push({ problem, body: Buffer.from(body.subarray(0, SAMPLE_BYTES)), line });
    yield* input.skipTo(NEWLINE);
  }

  /** One line, unless the value is indented: then it runs to a brace as far left as it began. */
  private *brokenLength(): Reading<number> {
    const { input } = this;
    const isNewline = (byte: number): boolean => byte === NEWLINE;
    const isObject = input.at(0) === OPEN_OBJECT;
    let end = yield* input.find(0, isNewline);
    for (let first = true; isObject && end <= LIMITS.eventBytes; first = false) {
      const text = yield* input.find(end, (byte) => byte > SPACE);
      const byte = yield* input.peek(text);
      if (byte === undefined || (first && byte !== QUOTE)) break;
      const indent = text - input.slice(text).lastIndexOf(NEWLINE) - 1;
      if (indent <= this.indent && byte === CLOSE_OBJECT) return text + 1;
      if (indent <= this.indent && (byte === OPEN_OBJECT || byte === OPEN_ARRAY)) break;
      end = yield* input.find(text, isNewline);
    }
    return end;
  }
}
