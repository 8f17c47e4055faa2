import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { parse } from "csv-parse/sync";
import { beforeAll, expect, test } from "vitest";
import { blockWith } from "../docs/manual.js";
import { defer } from "../support/cleanup.js";
import { describeBoth, embeddedDatabase } from "../support/databases.js";
import { at, FULL_EVENT, networkEvent, nodeEvent, range } from "../support/events.js";
import { freePort, runCommand } from "../support/process.js";
import { everyField } from "../support/schema.js";
import { startService } from "../support/service.js";

const FORMULAS = ["=1+1", "+44", "-5", "@SUM(A1)"];
const BULK = 2_600;
const { currentAvailability: FULL_WINDOW } = FULL_EVENT.data;
const odd = (productId, data, quantity = 1) =>
  nodeEvent(productId, 1, quantity, { tenantId: "odd", ...data });

let source;
beforeAll(async () => {
  const keys = { ADMIN_KEYS: "admin-key-0123456789", TENANT_READ_KEYS: "mill=mill-key-0123456789" };
  source = (await startService({ ...(await embeddedDatabase()), ...keys })).as(keys.ADMIN_KEYS);
  const events = [
    FULL_EVENT,
    networkEvent("CLOTH", 5, 0, { tenantId: "mill" }),
    ...[...FORMULAS, 'a,"b";=c'].map((id) => odd(id, {}, -2.5)),
    odd("LAPSED", { shipNode: "ELY", currentAvailability: { availableQuantity: 7, toTs: at(2) } }),
    odd("BLANK", { itemAttributes: " " }),
    odd("NUMBERS", { itemAttributes: "TO BE REPLACED" }),
    odd("LARGEST", {
      futureAvailability: range(1_000).map(() => FULL_WINDOW),
      itemAttributes: "x".repeat(65_000),
    }),
    // Together these end a page early.
    ...range(200).map((n) => odd(`WIDE-${n}`, { itemAttributes: "y".repeat(65_000) })),
    ...range(BULK).map((n) => nodeEvent(`BULK-${n}`, n, n, { shipNode: "HULL" })),
  ];
  const body = JSON.stringify(events).replace(
    '"TO BE REPLACED"',
    '{"gtin":12345678901234567890,"mass":1e20,"tiny":-0.000001234567890123456,"none":null,"note":"\\"1e20 \\ud800"}',
  );
  expect(await (await source.post("/events", body)).json()).toMatchObject({
    accepted: events.length,
  });
  await source.ingest(nodeEvent("RETIRED", 1, 1, { tenantId: "mill" }));
  await source.query(`mutation { retireAvailability(
    computedBefore: "${at(9)}", productIds: ["RETIRED"], dryRun: false) { count } }`);
});

const start = (args, url = source.url, FRESHSTOCK_KEY = "admin-key-0123456789") =>
  runCommand(["export", "--url", url, ...args], { FRESHSTOCK_KEY });
const run = (...args) => start(args).exited;
const linesOf = (text) => text.split("\n").slice(0, -1);
const productsOf = ({ stdout }) => linesOf(stdout).map((line) => JSON.parse(line).data.productId);

async function allRecords(client) {
  const fields = everyField("Availability").replace("acceptedAt", "");
  const records = [];
  for (const list of ["nodeAvailability", "networkAvailability"]) {
    for (let pageInfo = { hasNextPage: true }; pageInfo.hasNextPage; ) {
      const page = await client.query(
        `query ($after: String) { ${list}(first: 1000, after: $after) {
          items { ${fields} } pageInfo { hasNextPage endCursor } } }`,
        { after: pageInfo.endCursor },
      );
      records.push(...page.items);
      pageInfo = page.pageInfo;
    }
  }
  return records;
}

/** Stands in front of the source. `intercept` is given each request's number, and may answer it. */
async function startRelay(intercept = () => false) {
  const relay = { requests: 0 };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (intercept(++relay.requests, response)) return;
    response.end(await (await source.post("/graphql", body)).text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  return Object.assign(relay, { url: `http://127.0.0.1:${server.address().port}` });
}

describeBoth("an export of the embedded database, imported", (newDatabase) => {
  test("gives the same records", async () => {
    const target = await startService(await newDatabase());
    const exporting = start([]);
    const importing = runCommand(["import", "--url", target.url]);
    exporting.child.stdout.pipe(importing.child.stdin);
    const records = await allRecords(source);
    expect(await exporting.exited).toMatchObject({
      code: 0,
      stderr: `Exported ${records.length} records.\n`,
    });
    expect(await importing.exited).toMatchObject({ code: 0 });

    expect(records).toHaveLength(BULK + 211);
    const copies = await allRecords(target);
    expect(copies).toEqual(records);
    expect(copies.find(({ productId }) => productId === "NUMBERS").itemAttributes).toMatchObject({
      gtin: "12345678901234567890",
      mass: 1e20,
    });
  });
});

test("NDJSON is snapshot events, and a bound key exports its own tenant", async () => {
  const { stdout } = await start([], source.url, "mill-key-0123456789").exited;
  const future = { ...FULL_EVENT.data.futureAvailability[0], fulfillmentAllowed: true };
  expect(linesOf(stdout).map((line) => JSON.parse(line))).toEqual([
    {
      ...FULL_EVENT,
      type: "productAvailabilitySnapshot.v2",
      data: { ...FULL_EVENT.data, futureAvailability: [future] },
    },
    { type: "dgAvailabilitySnapshot.v2", data: expect.objectContaining({ productId: "CLOTH" }) },
  ]);
});

test("CSV has a row for each record, in which ids stay text and numbers stay numbers", async () => {
  const { stdout } = await run("--format", "csv");
  const rows = parse(stdout, { columns: true, bom: true });
  expect(rows).toHaveLength(BULK + 211);
  const negative = rows.filter(({ availableQuantity }) => availableQuantity === "-2.5");
  expect(negative.map(({ productId }) => productId).toSorted()).toEqual(
    [...FORMULAS.map((id) => `'${id}`), 'a,"b";=c'].toSorted(),
  );
  expect(rows.filter(({ known }) => known !== "true")).toMatchObject([
    { productId: "LAPSED", sellableQuantity: "0", availableQuantity: "7", known: "false" },
  ]);
  expect(stdout).toContain(
    "\nNODE,TWEED-GRÜN,YORK,,PICK,METRE,NEW,CHANNEL,TRADE,mill,40,true,12.5,true," +
      "2026-06-01T00:00:00.000Z,2026-06-08T00:00:01.000Z,2026-06-01T08:00:01.000250Z,event-1,",
  );

  const { stdout: header } = await run("--format", "csv", "--product", "NONE");
  expect(linesOf(header)).toEqual([linesOf(stdout)[0]]);
  expect(header).toBe(blockWith("docs/export.md", "scope,productId"));
});

test.each([
  [["--scope", "network"], ["CLOTH"]],
  [
    ["--ship-node", "YORK", "--distribution-group", "UK-WEB"],
    ["TWEED-GRÜN", "CLOTH"],
  ],
  [["--tenant", "mill", "--in-stock"], ["TWEED-GRÜN"]],
  [["--ship-node", "ELY", "--in-stock"], []],
  [["--ship-node", "ELY", "--out-of-stock"], []],
  [["--tenant", "mill", "--out-of-stock"], ["CLOTH"]],
  [
    ["--ship-node", "HULL", "--max-quantity", "1"],
    ["BULK-0", "BULK-1"],
  ],
  [["--tenant", "", "--computed-before", at(1)], ["BULK-0"]],
])("%j picks its records", async (args, products) => {
  expect(productsOf(await run(...args))).toEqual(products);
});

test.each([
  [["--max-quantity", "few"], "--max-quantity must be a number"],
  [
    ["--computed-before", "2026-06-01T08:00"],
    "--computed-before must be a timestamp with an offset",
  ],
  [["--in-stock", "--out-of-stock"], "cannot be used with"],
  [["--scope", "network", "--ship-node", "YORK"], "nothing can match"],
  [["--format", "xml"], "ndjson, csv"],
  [["--format", "csv", "--key", "wrong"], "Set FRESHSTOCK_KEY"],
])("%j is refused, with no output", async (args, message) => {
  const { code, stdout, stderr } = await run(...args);
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringContaining(message)]);
});

test("a service that is not there is named", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(await start([], url).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Cannot reach ${url}`),
  });
});

test("an outage is waited out, but a failure half way exits 1 and says so", async () => {
  const relay = await startRelay((request, response) => {
    if (request === 2) return response.writeHead(503).end();
    return request === 4 && response.writeHead(500).end();
  });
  const result = await start(["--ship-node", "HULL"], relay.url).exited;
  const products = new Set(productsOf(result));
  expect([result.code, products.size]).toEqual([1, 1_000]);
  expect(result.stderr).toMatch(/^freshstock: The output is incomplete: .* 1000 records\. .*500/);
});

test("a reader that pauses holds the export back, and one that leaves ends it quietly", async () => {
  const relay = await startRelay();
  const { child, exited } = start(["--ship-node", "HULL"], relay.url);
  child.stdout.pause();
  await expect.poll(() => relay.requests).toBeGreaterThanOrEqual(2);
  await setTimeout(1_500);
  // The pipe itself has room for two or three of the six pages.
  expect(relay.requests).toBeLessThan(6);
  child.stdout.destroy();
  expect(await exited).toMatchObject({ code: 141, stderr: "" });
});
