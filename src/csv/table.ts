import { quote } from "../base/errors.js";
import { type Problem, problemOf } from "../domain/problem.js";
import { type Row, RowReader, splitLine } from "./rows.js";

export interface TableFormat<Column extends string> {
  /** The columns that are read, each with its other headings. */
  columns: Record<Column, string[]>;
  /** A header needs one column from each of these groups. */
  required: Column[][];
  /**
   * Whether one line of a row that spans several would pass for a row of its own. Two stray quotes
   * make valid CSV, so only this tells them from a cell of several lines. By default, any line would
   * that has a cell for each required column.
   */
  passesForRow?(cells: string[], header: Header<Column>): boolean;
}

export interface Header<Column extends string> extends Row {
  delimiter: string;
  /** What each cell of a row holds. Undefined for a column that is not read. */
  columns: (Column | undefined)[];
}

export interface TableRow<Column extends string> extends Row {
  /** The cells that are read, and are not empty. */
  values: Partial<Record<Column, string>>;
}

/** A table has no header that can be used, so none of it can be read. */
export class BadHeader extends Error {
  constructor(
    readonly problem: Problem,
    /** Of the row that comes nearest to being a header. Unset where none does. */
    readonly line?: number,
    readonly missing: string[] = [],
  ) {
    super(problem.reason);
  }
}

/** The header is looked for in this many lines. */
const HEADER_LINES = 100;
/** So many rows that end in a delimiter, where the header does not, show that all are meant to. */
const TRAILING_DELIMITER_ROWS = 20;
/** Guessing from the rows would be misled by titles and decimal commas, so the header decides. */
const DELIMITERS = [",", ";", "\t", "|"];

const SWALLOWED_ROW = problemOf(
  "a quoted cell runs on over another row. Close its quote on the line where the cell ends",
);
const NOT_UTF8 = problemOf('the row is not UTF-8 text. Save the file as "CSV UTF-8"');

/**
 * Reads a table as a spreadsheet saves it, a chunk at a time. It passes over a title, empty rows and
 * a repeated header. A row whose values may have slipped into other columns comes with a `problem`.
 */
export class TableReader<Column extends string> {
  /** The first row that names the required columns, once it has arrived. */
  header: Header<Column> | null = null;
  private readonly input = new RowReader();
  private readonly columnsByHeading = new Map<string, Column>();
  private nearestHeader: Header<Column> | null = null;
  /** Whether rows may have one more cell than the header, an empty one. Rows wait until it is known. */
  private hasTrailingDelimiter: boolean | null = null;
  private readonly waiting: Row[] = [];

  constructor(private readonly format: TableFormat<Column>) {
    for (const column of Object.keys(format.columns) as Column[]) {
      for (const heading of [column, ...format.columns[column]]) {
        this.columnsByHeading.set(normaliseHeading(heading), column);
      }
    }
  }

  /** Whether the bytes so far end inside a row, as those of a half-copied file may. */
  get hasPartialRow(): boolean {
    return this.input.hasPartialRow;
  }

  /** The rows that this chunk completes. Throws BadHeader. */
  write(chunk: Uint8Array): Iterable<TableRow<Column>> {
    // With no new line, a row that waits for its closing quote would only be parsed again.
    return this.input.append(chunk) ? this.read(false) : [];
  }

  end(lastChunk?: Uint8Array): Generator<TableRow<Column>> {
    if (lastChunk) this.input.append(lastChunk);
    this.input.end();
    return this.read(true);
  }

  private *read(hasEnded: boolean): Generator<TableRow<Column>> {
    this.header ??= this.findHeader(hasEnded);
    const { header, waiting } = this;
    if (!header) return;
    for (let row = this.nextRow(header); row; row = this.nextRow(header)) {
      waiting.push(row);
      if (this.hasTrailingDelimiter === null) {
        const endsInDelimiter = row.cells[header.cells.length] === "";
        if (endsInDelimiter && waiting.length < TRAILING_DELIMITER_ROWS) continue;
        this.hasTrailingDelimiter = endsInDelimiter;
      }
      for (const each of waiting.splice(0)) yield this.withValues(header, each);
    }
    if (hasEnded) for (const each of waiting.splice(0)) yield this.withValues(header, each);
  }

  private findHeader(hasEnded: boolean): Header<Column> | null {
    const { input } = this;
    for (; input.line <= HEADER_LINES; input.skip(1)) {
      for (const delimiter of DELIMITERS) {
        const row = input.peek(delimiter);
        // The delimiters keep their order, however the bytes arrive.
        if (!row && !hasEnded) return null;
        if (!row) continue;
        const header = { ...row, delimiter, columns: row.cells.map(this.columnOf) };
        const missing = this.missingFrom(header).length;
        if (missing === 0) return this.accept(header);
        if (missing < this.missingFrom(this.nearestHeader).length) this.nearestHeader = header;
      }
    }
    const { nearestHeader } = this;
    const missing = this.missingFrom(nearestHeader);
    const names = `${missing.length === 1 ? "column" : "columns"} ${listed(missing)}`;
    const cause = nearestHeader
      ? `the header lacks the ${names}`
      : `none of the first ${HEADER_LINES} rows is a header with the ${names}`;
    throw new BadHeader(problemOf(cause), nearestHeader?.line, missing);
  }

  private readonly columnOf = (heading: string): Column | undefined =>
    this.columnsByHeading.get(normaliseHeading(heading));

  private missingFrom(header: Header<Column> | null): string[] {
    return this.format.required
      .filter((group) => !group.some((column) => header?.columns.includes(column)))
      .map(([column, ...others]) => `${column}${others.map((other) => ` (or ${other})`).join("")}`);
  }

  private accept(header: Header<Column>): Header<Column> {
    const { line, lines, cells, columns, problem } = header;
    if (problem) throw new BadHeader(problem, line);
    if (this.countRowsIn(lines.slice(1), header) > 0) throw new BadHeader(SWALLOWED_ROW, line);
    const twice = columns.find((column, index) => column && columns.indexOf(column) < index);
    if (twice) {
      const headings = cells.filter((_, index) => columns[index] === twice).slice(0, 2);
      const cause = `both mean ${twice}. Rename or remove one`;
      const reason = `${headings.map(quote).join(" and ")} ${cause}`;
      throw new BadHeader({ reason, cause: `two headings ${cause}` }, line);
    }
    this.input.skip(lines.length);
    return header;
  }

  private nextRow(header: Header<Column>): Row | null {
    for (;;) {
      let row = this.input.peek(header.delimiter);
      if (!row) return null;
      if (row.lines.length > 1 && this.countRowsIn(row.lines, header) > 1) {
        row = { ...row, lines: row.lines.slice(0, 1), problem: SWALLOWED_ROW };
      }
      this.input.skip(row.lines.length);
      const { cells, problem } = row;
      const repeatsHeader = header.cells.every((heading, index) => cells[index] === heading);
      if (problem || (cells.some(Boolean) && !repeatsHeader)) return row;
    }
  }

  private countRowsIn(lines: string[], header: Header<Column>): number {
    const { passesForRow, required } = this.format;
    const needed = required.flat().map((column) => header.columns.indexOf(column) + 1);
    return lines
      .map((line) => splitLine(line, header.delimiter))
      .filter((cells) => passesForRow?.(cells, header) ?? cells.length >= Math.max(...needed))
      .length;
  }

  private withValues({ columns, delimiter }: Header<Column>, row: Row): TableRow<Column> {
    const { line, lines, cells } = row;
    const values: TableRow<Column>["values"] = {};
    let { problem } = row;
    const isTrailing = this.hasTrailingDelimiter !== false && cells.at(-1) === "";
    if (cells.length > columns.length + Number(isTrailing)) {
      problem ??= {
        reason:
          `the row has ${cells.length} cells, but the header has ${columns.length}. ` +
          `Put quotes around any value that holds ${quote(delimiter)}, or remove the extra cells`,
        cause: "the row has more cells than the header",
      };
    }
    columns.forEach((column, index) => {
      const cell = cells[index];
      if (!column || !cell) return;
      values[column] = cell;
      // What the decoder leaves of other bytes. They do no harm in a column that is not read.
      if (cell.includes("\ufffd")) problem ??= NOT_UTF8;
    });
    return { line, lines, cells, values, problem };
  }
}

export function normaliseHeading(heading: string): string {
  return heading.toLowerCase().replace(/[\s_-]/g, "");
}

function listed(names: string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}
