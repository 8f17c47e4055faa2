import { gzipSync } from "node:zlib";
import { getIntrospectionQuery } from "graphql";
import { beforeAll, describe, expect, test } from "vitest";
import { defer } from "../support/cleanup.js";
import { codeOf, INGEST, SUBSCRIPTION, TRANSPORTS } from "../support/client.js";
import {
  connect,
  describePostgres,
  embeddedDatabase,
  postgresDatabase,
} from "../support/databases.js";
import { FULL_EVENT, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const MiB = 1024 * 1024;
const many = (count, text) => range(count).map(text).join(" ");
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
const ids = (count) => range(count).map(String);
const BY_IDS = "query ($ids: [String!]) { nodeAvailability(productIds: $ids) { items { id } } }";
const pages = (count) =>
  `query ($n: Int!) { ${many(count, (n) => `a${n}: changes(first: $n) { items { cursor } }`)} }`;

let service;
let writer;
beforeAll(async () => {
  const env = {
    ADMIN_KEYS: "k",
    PUBLIC_READS: "true",
    RATE_LIMIT_PER_MINUTE: "4",
    MAX_SOCKETS_PER_CLIENT: "2",
  };
  service = await startService({ ...(await embeddedDatabase()), ...env });
  writer = service.as("k");
});

describe.each(TRANSPORTS)("on %s", (_name, send) => {
  test.each(
    Object.entries({
      "a page": ["{ changes(first: 1001) { headCursor } }"],
      "a list": [BY_IDS, { ids: ids(1001) }],
      events: [INGEST, { events: Array(10_001).fill(null) }],
      "events over aliases": [
        `mutation ($e: [JSON]!) { ${many(2, (n) => `a${n}: ingestEvents(events: $e) { invalid }`)} }`,
        { e: Array(6000).fill(null) },
      ],
      nesting: [INGEST, { events: nested(200) }],
      aliases: [`{ ${many(101, (n) => `a${n}: __typename`)} }`],
      rows: [pages(11), { n: 1000 }],
      "bytes, by repeated items": [
        `{ changes(first: 1000) { ${many(70, (n) => `${"a".repeat(990)}${n}: items { cursor }`)} } }`,
      ],
      depth: [`{ __type(name: "Query") { ${"ofType { ".repeat(11)} name ${"} ".repeat(12)} }`],
      "depth of a literal": [
        `mutation { ingestEvents(events: ${"[".repeat(20_000)}) { invalid } }`,
      ],
      tokens: [`{ nodeTotals(productIds: [${'"a" '.repeat(50_000)}]) { nodeCount } }`],
      "lines, which comments count towards": [`${"#\n".repeat(50_000)}{ __typename }`],
      "the length of an alias": [`{ ${"a".repeat(1001)}: __typename }`],
      "aliases in introspection": [`{ __schema { types { ${many(11, (n) => `a${n}: name`)} } } }`],
      "a list in a variable, before its items are checked": [BY_IDS, { ids: range(10_001) }],
      "repeated fields": [`{ ${"__typename ".repeat(2001)} }`],
      "fragments that double": [
        `{ ...f0 } ${many(40, (n) => `fragment f${n} on Query { ...f${n + 1} ...f${n + 1} }`)} fragment f40 on Query { __typename }`,
      ],
    }),
  )("the limit on %s", async (_limit, [query, variables]) => {
    expect(codeOf(await send(writer, query, variables))).toBe("LIMIT_EXCEEDED");
  });

  test("large variables get only their first error, and small ones get all", async () => {
    const errorsOf = async (count) => (await send(writer, BY_IDS, { ids: range(count) })).errors;
    expect(await errorsOf(3)).toHaveLength(3);
    expect(await errorsOf(10_000)).toMatchObject([
      { message: expect.stringContaining("ids[0]"), extensions: { code: "BAD_USER_INPUT" } },
    ]);
  });

  test("an error has its location, except in a document so long that finding it is costly", async () => {
    const errorsAfter = async (lines) => (await send(writer, `${"\n".repeat(lines)}{ x }`)).errors;
    expect(await errorsAfter(400)).toMatchObject([{ locations: [{ line: 401, column: 3 }] }]);
    expect(await errorsAfter(40_000)).toEqual([
      { message: expect.stringContaining('field "x"'), extensions: { code: "BAD_USER_INPUT" } },
    ]);
  });

  test("what users really bring is within them", async () => {
    const events = range(5000).map((n) => ({
      ...FULL_EVENT,
      data: { ...FULL_EVENT.data, shipNode: `N${n}` },
    }));
    const operations = [
      [INGEST, { events }],
      [BY_IDS, { ids: ids(1000) }],
      [pages(100), { n: 100 }],
      [getIntrospectionQuery()],
    ];
    for (const [query, variables] of operations)
      expect((await send(writer, query, variables)).errors).toBeUndefined();
  });
});

test("a GET request meets the same limits", async () => {
  const search = new URLSearchParams({ query: pages(11), variables: '{"n":1000}' });
  const response = await service
    .with({ "apollo-require-preflight": "1" })
    .get(`/graphql?${search}`);
  expect(codeOf(await response.json())).toBe("LIMIT_EXCEEDED");
});

test("a body or message is at most 16 MiB, or 1 MiB from a caller that may not write", async () => {
  const padded = (bytes) =>
    JSON.stringify({ query: "{ __typename }", variables: { x: "x".repeat(bytes) } });
  const status = async (client, path, body) => (await client.post(path, body)).status;
  expect(await status(writer, "/graphql", padded(15 * MiB))).toBe(200);
  expect(await status(writer, "/graphql", padded(16 * MiB))).toBe(413);
  expect(await status(service, "/graphql", padded(MiB))).toBe(413);
  expect(await status(writer, "/events", padded(16 * MiB))).toBe(413);
  expect(await status(writer, "/events", gzipSync(padded(16 * MiB)))).toBe(413);
  expect(await status(writer, "/events", "{}\n".repeat(10_001))).toBe(413);
  expect(await status(writer, "/events", `{"a":[\n${"1\n".repeat(300_000)}`)).toBe(413);
  for (const [client, bytes] of [
    [writer, 16 * MiB],
    [service, MiB],
  ]) {
    const socket = await client.openSocket();
    // Refused by its length, without waiting for its end.
    socket.ws.send("x".repeat(bytes + 1), { fin: false });
    expect((await socket.closed).code).toBe(1009);
  }
});

test("a socket holds 200 operations, and one that ends makes room", async () => {
  const socket = await service.openSocket();
  for (const _ of range(200)) socket.start(SUBSCRIPTION);
  expect(codeOf(await socket.request(SUBSCRIPTION))).toBe("LIMIT_EXCEEDED");
  socket.send({ type: "complete", id: "1" });
  await expect.poll(async () => codeOf(await socket.request("{ __typename }"))).toBeUndefined();
});

test("a replica holds MAX_SOCKETS sockets", async () => {
  const small = await startService({ ...(await embeddedDatabase()), MAX_SOCKETS: "1" });
  await small.openSocket();
  await expect(small.openSocket()).rejects.toThrow("503");
});

describe("an anonymous client", () => {
  const from = (addresses) => service.with({ "x-forwarded-for": addresses });
  const ping = (client) => client.post("/graphql", '{"query":"{ __typename }"}');
  const statuses = async (clients) => {
    const found = [];
    for (const client of clients) found.push((await ping(client)).status);
    return found;
  };

  test("has one rate over both transports, which keys, loopback and other clients do not share", async () => {
    const client = from("192.0.2.1");
    const socket = await client.openSocket();
    expect(codeOf(await socket.request("{ __typename }"))).toBeUndefined();
    expect(await statuses([client, client.as("wrong"), client, client.as("wrong")])).toEqual([
      200, 401, 429, 429,
    ]);
    expect(codeOf(await socket.request("{ __typename }"))).toBe("LIMIT_EXCEEDED");
    expect(Number((await ping(client)).headers.get("retry-after"))).toBeGreaterThan(0);
    expect(await statuses([client.as("k"), from("192.0.2.2"), ...Array(6).fill(service)])).toEqual(
      Array(8).fill(200),
    );
  });

  test("cannot pass for another by a header of its own, or by another address of its /64", async () => {
    const limited = [200, 200, 200, 200, 429];
    expect(await statuses(range(5).map((n) => from(`127.0.0.${n + 1}, 192.0.2.3`)))).toEqual(
      limited,
    );
    expect(await statuses(range(5).map((n) => from(`2001:db8::${n + 1}`)))).toEqual(limited);
  });

  test("holds MAX_SOCKETS_PER_CLIENT sockets", async () => {
    const client = from("192.0.2.4");
    for (const opener of [client, client.as("k"), client.as("k"), client])
      await opener.openSocket();
    expect(await (await client.openSocket(null)).closed).toEqual({
      code: 1013,
      reason: expect.stringMatching(/^LIMIT_EXCEEDED/),
    });
  });
});

describePostgres("under overload", () => {
  test("the write queue holds 50,000 events, answers UNAVAILABLE past that, and recovers", async () => {
    const env = await postgresDatabase();
    const busy = await startService({ ...env, DATABASE_TIMEOUT_SECONDS: "120" });
    const blocker = await connect(env.DATABASE_URL);
    defer(() => blocker.end());
    await blocker.query("BEGIN; SELECT FROM log_bound WHERE name = 'head' FOR UPDATE");

    const body = (id) => JSON.stringify(Array(10_000).fill(nodeEvent(id, 1, 1)));
    const queued = range(4).map((n) => busy.post("/events", body(`P${n}`)));
    await expect.poll(() => busy.metric("freshstock_write_queue_events")).toBe(40_000);
    // A fifth large body would wait for its permits.
    const small = busy.post("/events", "{}\n".repeat(10_000));
    await expect.poll(() => busy.metric("freshstock_write_queue_events")).toBe(50_000);
    await expect(busy.ingest(nodeEvent("LATE", 1, 1))).rejects.toMatchObject({
      code: "UNAVAILABLE",
    });
    expect(await busy.quantity("P0")).toBeUndefined();

    await blocker.query("COMMIT");
    for (const response of queued)
      expect(await (await response).json()).toMatchObject({ accepted: 1 });
    expect(await (await small).json()).toMatchObject({ invalid: 10_000 });
    expect(await busy.outcomes(nodeEvent("LATE", 1, 1))).toEqual(["ACCEPTED"]);
  });
});
