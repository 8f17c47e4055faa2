import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { FORMATS } from "../../src/cli/export/record-formats.js";
import { RowReader } from "../../src/csv/rows.js";
import { readEventFile } from "../../src/events/file-reader.js";
import { parseEvent } from "../../src/events/parse-event.js";
import { at, FULL_EVENT } from "../support/events.js";

const defaults = { computeTs: at(0), deliveryMethod: "SHP" };

async function* chunksOf(content, size) {
  const bytes = Buffer.from(content);
  for (let start = 0; start < bytes.length; start += size)
    yield bytes.subarray(start, start + size);
}

async function read(content, options = { defaults }, size = 65_536) {
  const found = [];
  for await (const events of readEventFile(chunksOf(content, size), options)) found.push(...events);
  return found;
}

const updateOf = ({ body }) => parseEvent(JSON.parse(body), at(60));

/** Each row as its product, location and quantity, or as its line and problem. */
async function rows(content, options = undefined, size = undefined) {
  return (await read(content, options, size)).map((event) => {
    const update = event.problem ?? updateOf(event);
    if (update.reason) return `${event.line}: ${update.reason}`;
    return [
      update.key.productId,
      update.key.location,
      update.currentAvailability.availableQuantity,
    ];
  });
}

const HEADER = "productId,shipNode,quantity";
const ROWS = "0042,KÖLN,2.5\nMUG,LEEDS,-1200\n";
const CLEAN = `${HEADER}\n${ROWS}`;
const SEMICOLONS = CLEAN.replaceAll(",", ";").replace(".", ",");
const FIRST = ["0042", "KÖLN", 2.5];
const SECOND = ["MUG", "LEEDS", -1200];

test.each([
  ["nothing unusual", CLEAN],
  ["gzip", gzipSync(CLEAN)],
  ["a BOM, CRLF and no last line ending", `\ufeff${CLEAN.trim().replaceAll("\n", "\r\n")}`],
  ["CR line ends", CLEAN.replaceAll("\n", "\r")],
  ["other spellings of the headings", ` Product ID ,SHIP_NODE,available-quantity\n${ROWS}`],
  ["semicolons and decimal commas", SEMICOLONS],
  ["tabs", SEMICOLONS.replaceAll(";", "\t")],
  ["every cell quoted", SEMICOLONS.replace(/[^;\n]+/g, '"$&"')],
  ["thousands separators", SEMICOLONS.replace("1200", "1.200,00")],
  ["thousands set apart by a space", SEMICOLONS.replace("1200", "1\u202f200")],
  ["a title and empty rows", `[Stock], "all" nodes\n"2026\n\n${CLEAN.replaceAll("\n", "\n,,\n")}`],
  ["a delimiter at the end of every row", `${HEADER}\n${ROWS.replaceAll("\n", ",\n")}`],
  ["a header on each page", CLEAN.replace("MUG", `\ufeff${HEADER}\nMUG`)],
  ["a note of several lines", `${HEADER},note\n${ROWS.replace("\n", ',"Blue,\n\n12"" high"\n')}`],
  [
    "Windows-1252 in a column that is not read",
    Buffer.concat([Buffer.from(`${HEADER},note\n${ROWS.trim()},`), Buffer.from([0xe9, 0x0a])]),
  ],
])("a file with %s gives the same stock, however its bytes arrive", async (_, content) => {
  for (const size of [1, 7, 65_536]) {
    expect(await rows(content, undefined, size)).toEqual([FIRST, SECOND]);
  }
});

test("every flat field of an event has its column, and wins over a default", async () => {
  const { currentAvailability, futureAvailability, itemAttributes, ...data } = FULL_EVENT.data;
  const { availableQuantity: quantity, ...window } = currentAvailability;
  const flat = { id: FULL_EVENT.id, time: FULL_EVENT.time, ...data, ...window, quantity };
  const [event] = await read(
    stringify([{ ...flat, fulfillmentAllowed: "TRUE" }], { header: true }),
  );
  expect(updateOf(event)).toEqual({
    ...parseEvent(FULL_EVENT, at(60)),
    futureAvailability: [],
    // As in any snapshot event, so the stored ones stay.
    itemAttributes: undefined,
  });
});

test("a row is a network's where it names a distribution group", async () => {
  const events = await read(`${HEADER},distribution group\nA,LEEDS,1,\nA,,2,UK\nA,LEEDS,3,UK\n`);
  expect(events.slice(0, 2).map(updateOf)).toMatchObject([
    { key: { scope: "NODE", location: "LEEDS" } },
    { key: { scope: "NETWORK", location: "UK" } },
  ]);
  expect(events[2].problem.reason).toContain("both a shipNode and a distributionGroupId");
});

test.each(
  [
    [",YORK,1", "productId is empty"],
    ["Total,,1", "shipNode is empty"],
    ["CUP,YORK", "quantity is empty"],
    ["CUP,YORK,n/a", 'quantity must be a number such as 2.5, but is "n/a"'],
    ["CUP,YORK,2,5", "the row has 4 cells, but the header has 3"],
    ["CUP,YORK,2,", "the row has 4 cells, but the header has 3"],
    ['CUP,YORK,"1,234"', '"1,234" may mean 1234 or 1.234'],
    ["4.00638E+12,YORK,1", "a spreadsheet has rounded"],
    ['CUP,"YORK,1', "a quoted cell is not closed properly"],
    [Buffer.from("CAFÉ,YORK,1", "latin1"), "not UTF-8 text"],
    ["x".repeat(3_000_000), "longer than the limit"],
  ].map(([row, cause]) => ({ row, cause })),
)("a row is invalid alone: $cause", async ({ row, cause }) => {
  const parts = [`Stock\r\n\r\n${HEADER}\n0042,KÖLN,2.5\n`, row, "\nMUG,LEEDS,-1200\n"];
  const found = await rows(Buffer.concat(parts.map((part) => Buffer.from(part))));
  expect(found).toEqual([FIRST, expect.stringMatching(/^5: /), SECOND]);
  expect(found[1]).toContain(cause);
});

test("two stray quotes do not give one product another's quantity", async () => {
  expect(await rows('productId,name,shipNode,quantity\nA,"Mug,X,1\nB,Cup,X,2\nC,12",X,3')).toEqual([
    expect.stringMatching(/^2: a quoted cell runs on over another row/),
    ["B", "X", 2],
    ["C", "X", 3],
  ]);
});

test.each([
  [",", "1.234", undefined, 1.234],
  [";", "2,5-", undefined, -2.5],
  [",", "(3)", undefined, -3],
  [";", "0,125", undefined, 0.125],
  [";", "1234.500", undefined, 1234.5],
  [";", "1,234,567", undefined, 1234567],
  [";", "1.234", undefined, "may mean 1.234 or 1234"],
  [";", "12,000", undefined, "may mean 12000 or 12"],
  [";", "12,000", ",", 12],
  [";", "12,000", ".", 12000],
  [",", "1.234", ",", 1234],
  [";", "2.5", ",", "must be a number such as 2,5"],
  [";", "1,2,3", undefined, "must be a number"],
])(
  "between %j, %j with the decimal mark %j is %j",
  async (delimiter, cell, decimalMark, result) => {
    const content = `${HEADER.replaceAll(",", delimiter)}\n${["A", "X", cell].join(delimiter)}\n`;
    expect(await rows(content, { defaults, decimalMark })).toEqual([
      typeof result === "number" ? ["A", "X", result] : expect.stringContaining(result),
    ]);
  },
);

test.each(
  [
    [
      `Stock\n${CLEAN}${ROWS.repeat(5_000)}`,
      "2: the file holds no events: the header lacks the columns deliveryMethod and computeTs. " +
        "freshstock import takes --delivery-method and --computed-at in place of a column",
    ],
    [
      "sku;quantity;computeTs;deliveryMethod\nA;1",
      "productId and shipNode (or distributionGroupId)",
    ],
    [ROWS, "none of the first 100 rows is a header with the columns productId, shipNode"],
    [`${HEADER},computeTs,deliveryMethod,availableQuantity\n`, "both mean quantity"],
    [`${FORMATS.csv.header}NODE,A,X,,SHP,,,,,,1,true,1,true,,,${at(0)},,,,true\n`, "as NDJSON"],
  ].map(([content, cause]) => ({ content, cause })),
)("a file gives one message: $cause", async ({ content, cause }) => {
  expect(await rows(content, {})).toEqual([expect.stringContaining(cause)]);
});

test("rows come out as their bytes go in, also after a quote that never closes", async () => {
  let chunks = 0;
  async function* endless() {
    yield Buffer.from(`${HEADER}\n"A,X,1\n`);
    for (; ; chunks++) yield Buffer.from("A,X,1\n");
  }
  let count = 0;
  for await (const events of readEventFile(endless(), { defaults })) {
    count += events.length;
    if (count >= 1_000) break;
  }
  expect(chunks).toBeLessThan(1_010);
});

test("ids with quotes and delimiters come through as a CSV library writes them", async () => {
  const id = fc.stringMatching(/^[A-Z",;|é][a-z",;| é]{0,6}[a-z",;|]$/);
  const table = fc.array(fc.tuple(id, id, fc.integer()), { maxLength: 5 });
  const delimiter = fc.constantFrom(",", ";", "\t", "|");
  await fc.assert(
    fc.asyncProperty(table, delimiter, fc.integer({ min: 1, max: 50 }), async (sent, by, size) => {
      const content = stringify([HEADER.split(","), ...sent], { delimiter: by });
      expect(await rows(content, undefined, size)).toEqual(sent);
    }),
  );
});

test("a row for each bin is reported with both lines, and left to the freshness rule", async () => {
  expect(await rows(`${HEADER}\nMUG,LEEDS,7\nMUG,YORK,1\nMUG,LEEDS,5\nMUG,YORK,1\n`)).toEqual([
    ["MUG", "LEEDS", 7],
    ["MUG", "YORK", 1],
    ["MUG", "LEEDS", 5],
    expect.stringMatching(/^4: two rows give one record different quantities.*line 2/),
    ["MUG", "YORK", 1],
  ]);
});

test("an open quote is not parsed again for each chunk of a long line after it", async () => {
  const peek = vi.spyOn(RowReader.prototype, "peek");
  const content = `${HEADER},note\nMUG,LEEDS,1,"one\n${"x".repeat(50_000)}"\n`;
  expect(await rows(content, undefined, 100)).toEqual([["MUG", "LEEDS", 1]]);
  expect(peek.mock.calls.length).toBeLessThan(20);
  peek.mockRestore();
});

test.each([1, 65_536])(
  "a header that two delimiters fit is read alike in chunks of %i",
  async (size) => {
    const content = `${HEADER.replaceAll(",", ";")};x,"a\nb",${HEADER}\n,,MUG,LEEDS,1\n`;
    expect(await rows(content, undefined, size)).toEqual([["MUG", "LEEDS", 1]]);
  },
);
