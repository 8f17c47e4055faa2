import { quote } from "../../base/errors.js";
import { MiB } from "../../base/limits.js";
import type { PickupLocation } from "../../domain/channel/channel.js";
import { idProblem, normaliseId } from "../../domain/key.js";
import { forEachRow, type Row, splitLine } from "./csv-rows.js";
import { fileError, readTextFile } from "./text-file.js";

const MAX_BYTES = 8 * MiB;
const MAX_STORES = 50_000;
/** The header is looked for in this many rows. */
const HEADER_ROWS = 100;
const DELIMITERS = [",", ";", "\t", "|"];

const BAD_QUOTES =
  'a quoted cell is not closed properly. End it with a quote, and write a quote inside it as ""';
const SWALLOWED_ROW =
  "a quoted cell runs on over another store's row. Close its quote on the line where the cell ends";

type Column = keyof PickupLocation;
const REQUIRED: Column[] = ["shipNode", "latitude", "longitude"];

/** By heading, in lower case and without spaces, underscores or hyphens. */
const COLUMNS = new Map<string, Column>([
  ["shipnode", "shipNode"],
  ["latitude", "latitude"],
  ["lat", "latitude"],
  ["longitude", "longitude"],
  ["long", "longitude"],
  ["lon", "longitude"],
  ["lng", "longitude"],
  ["name", "name"],
  ["address", "address"],
]);

interface Header {
  row: Row;
  delimiter: string;
  /** What each cell of a row holds. Undefined for a column that is not kept. */
  columns: (Column | undefined)[];
}

/** A fault in the row that is being read. */
class BadRow extends Error {}

/** The stores of a CSV file, by ship node. */
export function readStoresFile(path: string): Map<string, PickupLocation> {
  const text = readTextFile(path, MAX_BYTES, '"CSV UTF-8"');
  const header = findHeader(path, text);
  const rows: Row[] = [];
  forEachRow(text, { delimiter: header.delimiter }, (row) => {
    if (row.line <= header.row.line) return;
    if (rows.length === MAX_STORES) throw fileError(path, `the limit is ${MAX_STORES} stores`);
    rows.push(row);
  });
  if (rows.length === 0) throw fileError(path, "no stores follow the header", header.row.line);

  const width = rowWidth(header, rows);
  const stores = new Map<string, PickupLocation>();
  const lines = new Map<string, number>();
  for (const row of rows) {
    try {
      checkCells(header, row, width);
      const store = readStore(header, row);
      const earlier = lines.get(store.shipNode);
      if (earlier) throw new BadRow(`shipNode ${quote(store.shipNode)} is also on line ${earlier}`);
      stores.set(store.shipNode, store);
      lines.set(store.shipNode, row.line);
    } catch (error) {
      throw error instanceof BadRow ? fileError(path, error.message, row.line) : error;
    }
  }
  return stores;
}

/**
 * The header is the first row that names the required columns, and the delimiter is the one with
 * which it does. Guessing from the rows would be misled by titles and decimal commas.
 */
function findHeader(path: string, text: string): Header {
  const missingFrom = ({ columns }: Header): Column[] =>
    REQUIRED.filter((column) => !columns.includes(column));
  const candidates: Header[] = [];
  const badlyQuoted: number[] = [];
  for (const delimiter of DELIMITERS) {
    forEachRow(text, { delimiter, maxRows: HEADER_ROWS }, (row) => {
      const columns = row.cells.map((cell) =>
        COLUMNS.get(cell.toLowerCase().replace(/[\s_-]/g, "")),
      );
      if (row.hasBadQuotes) badlyQuoted.push(row.line);
      if (columns.some(Boolean)) candidates.push({ row, delimiter, columns });
    });
  }
  const [header] = candidates.sort(
    (a, b) => missingFrom(a).length - missingFrom(b).length || a.row.line - b.row.line,
  );
  if (!header) {
    // A stray quote in a title swallows the header, whichever the delimiter is.
    const stray = badlyQuoted.find(
      (line) => badlyQuoted.filter((other) => other === line).length === DELIMITERS.length,
    );
    if (stray) throw fileError(path, BAD_QUOTES, stray);
    const problem = `none of the first ${HEADER_ROWS} rows is a header with the columns shipNode, latitude and longitude`;
    throw fileError(path, problem);
  }

  const { row, columns } = header;
  if (row.hasBadQuotes) throw fileError(path, BAD_QUOTES, row.line);
  if (countStoreLines(header, row) > 0) throw fileError(path, SWALLOWED_ROW, row.line);
  const [missing] = missingFrom(header);
  if (missing) throw fileError(path, `the header has no ${missing} column`, row.line);
  const twice = columns.find((column, index) => column && columns.indexOf(column) < index);
  if (twice) {
    const headings = row.cells.filter((_, index) => columns[index] === twice).slice(0, 2);
    const problem = `${headings.map(quote).join(" and ")} both mean ${twice}. Rename or remove one`;
    throw fileError(path, problem, row.line);
  }
  return header;
}

/** The most cells that a row may have. Some programs end every row but the header in a delimiter. */
function rowWidth({ columns: { length } }: Header, rows: Row[]): number {
  return rows.every(({ cells }) => cells[length] === "") ? length + 1 : length;
}

/** Refuses a row whose values may have slipped into the wrong columns. */
function checkCells(header: Header, row: Row, width: number): void {
  const { columns, delimiter } = header;
  const { cells } = row;
  if (row.hasBadQuotes) throw new BadRow(BAD_QUOTES);
  if (countStoreLines(header, row) > 1) throw new BadRow(SWALLOWED_ROW);
  const first = Math.min(columns.indexOf("latitude"), columns.indexOf("longitude"));
  const fourCells = cells.slice(first, first + 4);
  if (delimiter === "," && /^-?\d+ \d+ -?\d+ \d+$/.test(fourCells.join(" "))) {
    throw new BadRow(
      `${quote(fourCells.join(","))} may be two coordinates with decimal commas. ` +
        "Write them with decimal points",
    );
  }
  if (cells.length > width) {
    throw new BadRow(
      `the row has ${cells.length} cells, but the header has ${columns.length}. ` +
        `Put quotes around any value that holds ${quote(delimiter)}, or remove the extra cells`,
    );
  }
}

/**
 * How many of the lines of a row that spans several would pass for stores of their own. Two stray
 * quotes make valid CSV, so only this tells them from an address of several lines.
 */
function countStoreLines({ columns, delimiter }: Header, { cells }: Row): number {
  const lines = cells.join(delimiter).split("\n");
  if (lines.length === 1) return 0;
  const coordinates = [columns.indexOf("latitude"), columns.indexOf("longitude")];
  const isDegrees = (cell = ""): boolean => Math.abs(parseDecimal(cell)) <= 180;
  return lines.filter((line) => {
    const parts = splitLine(line, delimiter);
    if (parts.length === columns.length && coordinates.every((at) => isDegrees(parts[at])))
      return true;
    // A delimiter in an address moves them. House numbers have no decimals.
    const decimals = parts.filter((part) => isDegrees(part) && /[.,]\d/.test(part));
    return parts.length > Math.max(...coordinates) && decimals.length >= 2;
  }).length;
}

function readStore({ columns }: Header, { cells }: Row): PickupLocation {
  const cell = (column: Column): string => cells[columns.indexOf(column)] ?? "";
  const store = {
    shipNode: readShipNode(cell("shipNode")),
    name: cell("name") || null,
    address: cell("address") || null,
    latitude: readDegrees("latitude", cell("latitude"), 90),
    longitude: readDegrees("longitude", cell("longitude"), 180),
  };
  if (store.latitude === 0 && store.longitude === 0) {
    throw new BadRow(
      "the store is at 0,0, which a geocoder writes when it finds no place. " +
        "Give its coordinates, or remove the row",
    );
  }
  return store;
}

function readShipNode(cell: string): string {
  const shipNode = normaliseId(cell);
  if (shipNode === "") throw new BadRow("shipNode is empty");
  const problem = idProblem(shipNode);
  if (problem) throw new BadRow(`shipNode must be ${problem}, but is ${quote(cell)}`);
  if (/^\d([.,]\d+)?E\+\d+$/.test(shipNode)) {
    throw new BadRow(
      `shipNode ${quote(cell)} is a long id that a spreadsheet has rounded. ` +
        "Format the column as text, and enter the id again",
    );
  }
  return shipNode;
}

function readDegrees(column: Column, cell: string, max: number): number {
  if (cell === "") throw new BadRow(`${column} is empty`);
  const degrees = parseDecimal(cell);
  if (Math.abs(degrees) <= max) return degrees;
  throw new BadRow(
    `${column} must be in decimal degrees from -${max} to ${max}, but is ${quote(cell)}`,
  );
}

/** NaN for other text. A comma can only be a decimal one: no coordinate reaches a thousand. */
function parseDecimal(cell: string): number {
  const decimal = cell.normalize("NFKC").replace(",", ".").replace("\u2212", "-");
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(decimal) ? Number(decimal) : NaN;
}
