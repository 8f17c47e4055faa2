import { CsvError, parse } from "csv-parse/sync";

export interface Row {
  /** Where the row starts: a quoted cell can span lines. */
  line: number;
  cells: string[];
  /** Such a row is the last, since there is no telling where it ends. */
  hasBadQuotes: boolean;
}

/** Visits the rows that are not empty, among the first `maxRows`. Lines must end in "\n". */
export function forEachRow(
  text: string,
  { delimiter, maxRows }: { delimiter: string; maxRows?: number },
  visit: (row: Row) => void,
): void {
  let line = 1;
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      trim: true,
      // A quote inside an unquoted cell is text, as in 12" Records.
      relax_quotes: true,
      relax_column_count: true,
      to: maxRows,
      on_record(record: string[], { lines }) {
        const cells = record.map(cleanCell);
        if (cells.some(Boolean)) visit({ line, cells, hasBadQuotes: false });
        line = lines + 1;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cells = splitLine(text.split("\n", line).at(-1) ?? "", delimiter);
    visit({ line, cells, hasBadQuotes: true });
  }
}

/** The cells that a line would have if its quotes were not there. */
export function splitLine(line: string, delimiter: string): string[] {
  return line.split(delimiter).map((cell) => cell.replaceAll('"', "").trim());
}

/** ="0042" is how a program keeps Excel from dropping the zeros. */
function cleanCell(cell: string): string {
  return (/^="(.*)"$/.exec(cell)?.[1] ?? cell).trim();
}
