import assert from "node:assert/strict";
import fc from "fast-check";
import { parseNumber } from "../../dist/csv/cells.js";
import { BadHeader, TableReader } from "../../dist/csv/table.js";
import { chunkSizes, edited, edits, expand, inChunks, runs, soup } from "./inputs.mjs";

const FORMAT = { columns: { id: [], note: [], count: [] }, required: [["id"], ["count"]] };
const HEADER = "id,note,count\n";
const TOKENS = [
  ...'"",,;\t|\n\n\r =x1\0',
  '""',
  ',"',
  '",',
  "\r\n",
  "id",
  "count",
  "id;count",
  HEADER,
];
TOKENS.push("\xef\xbb\xbf", "\xc3\xa9", "\xc3", "\xc2\xa0", "A,b,1\n", '="0042"');

/** Each row, or else why the table has no header. */
function read(chunks) {
  const reader = new TableReader(FORMAT);
  try {
    return [...chunks.flatMap((chunk) => [...reader.write(chunk)]), ...reader.end()];
  } catch (error) {
    if (!(error instanceof BadHeader)) throw error;
    return [{ line: error.line, problem: error.problem }];
  }
}

function checkChunking(bytes, sizes) {
  const brief = ({ line, values, problem }) => JSON.stringify([line, problem?.cause, values]);
  const [whole, chunked] = [[bytes], inChunks(bytes, sizes)].map((all) => read(all).map(brief));
  for (let n = 0; n < Math.max(whole.length, chunked.length); n++)
    assert.ok(
      chunked[n] === whole[n],
      `${chunked[n]?.slice(0, 300)}, not ${whole[n]?.slice(0, 300)}`,
    );
}

const start = fc.constantFrom(HEADER, HEADER, "");
const note = (...more) => fc.string({ unit: fc.constantFrom(...'ab é"😀', ...more) });
const oneLine = fc.array(note(...",;\t|"));
const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
const ids = (rows) => rows.map(({ values, problem }) => problem?.cause ?? values.id);

export const properties = {
  "any bytes give the same rows, however they are cut": [
    fc.tuple(start, soup(TOKENS), chunkSizes),
    ([header, text, sizes]) => checkChunking(Buffer.from(header + text, "latin1"), sizes),
    [["", 'id;count,"\0id,note,count\n"A,b,1\n', [1]]],
  ],
  "so do long runs": [
    fc.tuple(start, runs(TOKENS), chunkSizes),
    ([header, someRuns, sizes]) => checkChunking(expand([[header, 1], ...someRuns]), sizes),
    [
      [
        HEADER,
        [
          ['A,"', 1],
          ["x", 900_000],
          ["\n", 1],
          ["y", 900_000],
        ],
        [4],
      ],
    ],
  ],
  "a table gives back its cells": [
    fc.tuple(
      fc.array(fc.oneof(note(...",;\t|"), note("\n"))),
      fc.constantFrom(...",;\t|"),
      fc.constantFrom("\n", "\r\n", "\r"),
      chunkSizes,
    ),
    ([notes, delimiter, ending, sizes]) => {
      const rows = [["id", "note", "count"], ...notes.map((text, n) => [`P${n}`, quoted(text), n])];
      const text = rows.map((cells) => cells.join(delimiter)).join(ending);
      assert.deepEqual(
        read(inChunks(Buffer.from(text), sizes)).map(({ cells, problem }) => problem ?? cells),
        notes.map((cell, n) => [`P${n}`, cell.trim(), String(n)]),
      );
    },
  ],
  "a damaged row costs no other": [
    fc.tuple(oneLine, fc.nat(), edits(TOKENS), chunkSizes),
    ([notes, chosen, someEdits, sizes]) => {
      const cell = (text) => (/[",]/.test(text) ? quoted(text) : text);
      const lines = notes.map((text, n) =>
        Buffer.from(`P${n},${cell(text)},${n}`).toString("latin1"),
      );
      const damaged = chosen % lines.length;
      if (lines.length > 0)
        lines[damaged] = edited(lines[damaged], someEdits).replace(/[\r\n]/g, "");
      const rows = read(inChunks(Buffer.from(HEADER + lines.join("\n"), "latin1"), sizes));
      // A row that is cut short in a quote, with the lines up to the next quote, is valid CSV.
      const isShort = lines[damaged]?.split(",").length < 3;
      const spanned = isShort
        ? (rows.find(({ line }) => line === damaged + 2)?.lines.length ?? 1)
        : 1;
      assert.deepEqual(
        ids(rows.filter(({ line }) => line !== damaged + 2)),
        notes.map((_, n) => `P${n}`).filter((_, n) => n < damaged || n >= damaged + spanned),
      );
    },
  ],
  "a number is read as a spreadsheet prints it": [
    fc.tuple(
      fc.integer(),
      fc.constantFrom("en-GB", "de-DE", "fr-FR", "de-CH", "sv-SE"),
      runs([..."10,. e-"]),
    ),
    ([hundredths, locale, someRuns]) => {
      const mark = (0.5).toLocaleString(locale)[1];
      assert.equal(parseNumber((hundredths / 100).toLocaleString(locale), mark), hundredths / 100);
      parseNumber(expand(someRuns).toString("latin1"), mark);
    },
  ],
};
