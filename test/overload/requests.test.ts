import { gzipSync } from "node:zlib";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { KiB, MiB } from "../../src/base/limits.js";
import { codeOf, INGEST, SUBSCRIPTION, TRANSPORTS } from "../support/client.js";
import { describePostgres, embeddedDatabase, postgresDatabase } from "../support/databases.js";
import { newProduct, nodeEvent, range } from "../support/events.js";
import { expectNothingHeld, held, lock, occupy, openConnection } from "../support/overload.js";
import { startService } from "../support/service.js";

const KEY = { authorization: "Bearer k" };
const TYPENAME = '{"query":"{ __typename }"}';
const eventOf = (bytes) => JSON.stringify(nodeEvent(newProduct(), 1, 1)).padEnd(bytes);

let service;
let writer;
beforeAll(async () => {
  const env = { ADMIN_KEYS: "k", PUBLIC_READS: "true" };
  service = await startService({ ...(await embeddedDatabase()), ...env });
  writer = service.as("k");
});
beforeEach(() => expectNothingHeld(service));

const announce = async (path, bytes, headers = {}) =>
  (await openConnection(service)).post(path, { ...KEY, "content-length": bytes, ...headers });

describe("a write that has no room", () => {
  test.each(["/events", "/graphql"])("is refused on %s before its body is sent", async (path) => {
    const others = occupy(service, "writes");
    const sender = await announce(path, 8 * MiB);
    await expect.poll(() => sender.text).toMatch(/503.*retry-after: 1.*"UNAVAILABLE"/s);
    expect(codeOf(await service.request("{ __typename }"))).toBeUndefined();

    // The connection is still good for the next request.
    sender.socket.write(Buffer.alloc(8 * MiB));
    others.release();
    sender.post("/events", { ...KEY, "content-length": 500 }, eventOf(500));
    await expect.poll(sender.statuses).toEqual([503, 200]);
    await expectNothingHeld(service);
  });

  test.each([
    [503, 15 * MiB],
    [413, 17 * MiB],
  ])("gets its %i though it sends all first, with Connection: close", async (status, bytes) => {
    occupy(service, "writes");
    const sender = await announce("/events", bytes, { connection: "close" });
    sender.socket.pause().write(Buffer.alloc(bytes), () => sender.socket.resume());
    await sender.closed;
    expect([sender.statuses(), sender.errors]).toEqual([[status], []]);
  });

  test("keeps its connection where its whole body has come", async () => {
    occupy(service, "writes", MiB);
    const [body, sender] = [gzipSync(eventOf(2 * MiB)), await openConnection(service)];
    sender.post("/events", { ...KEY, "content-length": body.length }).socket.write(body);
    await expect.poll(sender.statuses).toEqual([503]);
    sender.post("/events", { ...KEY, "content-length": 500 }, eventOf(500));
    await expect.poll(sender.statuses).toEqual([503, 200]);
  });

  test("is not asked for its body with Expect: 100-continue, as one with room is", async () => {
    const others = occupy(service, "writes");
    const refused = await announce("/events", 500, { expect: "100-continue" });
    await expect.poll(refused.statuses).toEqual([503]);
    expect(refused.text).toMatch(/connection: close/i);

    others.release();
    const invited = await announce("/events", 500, { expect: "100-continue" });
    await expect.poll(invited.statuses).toEqual([100]);
    invited.socket.write(eventOf(500));
    await expect.poll(invited.statuses).toEqual([100, 200]);
  });

  test("is found out as it arrives in chunks, or as it is gunzipped", async () => {
    occupy(service, "writes", MiB);
    expect((await writer.post("/events", gzipSync(eventOf(200 * KiB)))).status).toBe(200);
    expect((await writer.post("/events", gzipSync(eventOf(2 * MiB)))).status).toBe(503);
    const sender = await openConnection(service);
    sender.post("/events", { ...KEY, "transfer-encoding": "chunked" }, "200000\r\n");
    sender.socket.write(eventOf(2 * MiB));
    await expect.poll(sender.statuses).toEqual([503]);
  });

  test("closes its socket with 1013 before the message has ended", async () => {
    const others = occupy(service, "writes");
    const socket = await writer.openSocket();
    socket.ws.send("x".repeat(MiB), { fin: false });
    expect(await socket.closed).toEqual({
      code: 1013,
      reason: expect.stringMatching(/^UNAVAILABLE/),
    });
    others.release();
    await expectNothingHeld(service);
  });
});

test("of many large bodies five fit, which they give back when their senders leave", async () => {
  const senders = await Promise.all(range(20).map(() => announce("/events", 15e6)));
  await expect.poll(() => senders.flatMap((one) => one.statuses())).toEqual(Array(15).fill(503));
  expect(await writer.metric('freshstock_held_bytes{budget="writes"}')).toBe(5 * (15e6 + 4 * KiB));
  expect((await writer.post("/events", eventOf(500))).status).toBe(200);
  for (const { socket } of senders) socket.destroy();
  await expectNothingHeld(service);
});

test("a sender that stalls loses its memory to another", async () => {
  occupy(service, "writes", 48 * MiB);
  const before = held(service).writes;
  const stalled = await Promise.all(range(2).map(() => announce("/events", 15 * MiB)));
  await expect.poll(() => held(service).writes - before).toBeGreaterThan(30 * MiB);
  const status = async () => (await writer.post("/events", eventOf(10 * MiB))).status;
  await expect.poll(status, { interval: 300 }).toBe(200);
  await expect.poll(() => stalled.flatMap((one) => one.statuses())).toEqual([503]);
  expect(stalled.map(({ text }) => text).join()).toContain("too slowly");
});

test("senders that are slow keep no other write waiting, and are written in the end", async () => {
  const bodies = range(6).map(() => eventOf(600 * KiB));
  const slow = await Promise.all(bodies.map(({ length }) => announce("/events", length)));
  await expect.poll(() => held(service).writes).toBeGreaterThan(6 * 600 * KiB);
  expect((await writer.post("/events", eventOf(600 * KiB))).status).toBe(200);
  for (const [n, { socket }] of slow.entries()) socket.write(bodies[n]);
  await expect.poll(() => slow.flatMap((one) => one.statuses())).toEqual(Array(6).fill(200));
});

describe("bodies of no declared length that stall", () => {
  const chunked = async (path, bytes, headers) =>
    (await openConnection(service)).post(
      path,
      { ...headers, "transfer-encoding": "chunked" },
      `${bytes.toString(16)}\r\n${" ".repeat(bytes)}\r\n`,
    );
  /** Leaves enough for 16 of them, but not for a large write too. */
  function fillWrites() {
    const { bytes } = occupy(service, "writes", 16 * 515 * KiB + 4 * 515 * KiB);
    return () => held(service).writes - bytes;
  }
  const evicted = (senders) => senders.filter(({ text }) => text.includes("too slowly"));
  const webhookStatus = async () => (await writer.post("/events", eventOf(1_200_000))).status;

  test.each(["/events", "/graphql"])("on %s give way to an ordinary webhook", async (path) => {
    const reserved = fillWrites();
    const stalled = await Promise.all(range(16).map(() => chunked(path, 511 * KiB, KEY)));
    await expect.poll(reserved).toBe(16 * 515 * KiB);
    await expect.poll(webhookStatus, { interval: 300, timeout: 5_000 }).toBe(200);
    await expect.poll(() => evicted(stalled)).toHaveLength(1);
  });

  test("on sockets do too", async () => {
    const [reserved, closed] = [fillWrites(), []];
    for (const _ of range(16)) {
      const socket = await writer.openSocket();
      socket.ws.send(" ".repeat(511 * KiB), { fin: false });
      socket.closed.then(({ code }) => closed.push(code));
    }
    await expect.poll(reserved).toBeGreaterThanOrEqual(16 * 515 * KiB);
    await expect.poll(webhookStatus, { interval: 300, timeout: 5_000 }).toBe(200);
    await expect.poll(() => closed).toEqual([1013]);
  });

  test("give way within one client's share, to others at the same address", async () => {
    const from = (address) => ({ "x-forwarded-for": address });
    const bystander = await chunked("/graphql", 508 * KiB, from("192.0.2.8"));
    await expect.poll(() => held(service).requests).toBe(512 * KiB);
    const stalled = await Promise.all(
      range(32).map(() => chunked("/graphql", 508 * KiB, from("192.0.2.9"))),
    );
    await expect.poll(() => held(service).requests).toBe(33 * 512 * KiB);
    const status = async () => (await service.post("/graphql", TYPENAME, from("192.0.2.9"))).status;
    await expect.poll(status, { interval: 300, timeout: 5_000 }).toBe(200);
    await expect.poll(() => evicted(stalled)).toHaveLength(1);
    expect(bystander.text).toBe("");
  });
});

test("a body of no declared length is put together whole, from chunks of any size", async () => {
  const text = eventOf(0).replace(":", `:${" ".repeat(70_000)}`);
  const pieces = [
    ...text.slice(0, 50),
    text.slice(50, 60_000),
    ...text.slice(60_000).match(/.{1,7}/g),
  ];
  const chunks = pieces.map((piece) => `${piece.length.toString(16)}\r\n${piece}\r\n`).join("");
  const sender = await openConnection(service);
  sender.post("/events", { ...KEY, "transfer-encoding": "chunked" }, `${chunks}0\r\n\r\n`);
  await expect.poll(() => sender.text).toContain('"accepted":1');
});

test("a reader's gzip may have ten members, and a writer's more", async () => {
  const members = (count) =>
    Buffer.concat([gzipSync(TYPENAME), ...Array(count - 1).fill(gzipSync(" "))]);
  const status = async (client, count) => (await client.post("/graphql", members(count))).status;
  expect([await status(service, 10), await status(service, 11)]).toEqual([200, 400]);
  expect(await status(writer, 11)).toBe(200);
});

describe.each(TRANSPORTS)("on %s", (_name, send) => {
  test("a query with no room is UNAVAILABLE, and writes go on", async () => {
    occupy(service, "requests");
    expect(codeOf(await send(service, "{ __typename }"))).toBe("UNAVAILABLE");
    expect((await writer.post("/events", eventOf(500))).status).toBe(200);
  });

  test("a request that could never have room is told not to retry", async () => {
    const visitor = service.with({ "x-forwarded-for": "192.0.2.1" });
    const reply = await send(visitor, "{ __typename }", { x: Array(300_000).fill({}) });
    expect(codeOf(reply)).toBe("LIMIT_EXCEEDED");
  });

  test("a mutation may fill its body with literals", async () => {
    const events = `"${"x".repeat(MiB - KiB)}" `.repeat(15);
    const reply = await send(writer, `mutation { ingestEvents(events: [${events}]) { invalid } }`);
    expect(reply).toEqual({ data: { ingestEvents: { invalid: 15 } } });
  });
});

test("subscriptions are counted until they end, and refused when there is no room", async () => {
  const socket = await service.openSocket();
  const productIds = range(1000).map((n) => String(n).padEnd(100, "x"));
  const id = socket.start(SUBSCRIPTION, { productIds });
  await expect.poll(() => held(service).subscriptions).toBeGreaterThan(100_000);
  const others = occupy(service, "subscriptions");
  expect(codeOf(await socket.request(SUBSCRIPTION))).toBe("UNAVAILABLE");
  others.release();
  socket.send({ type: "complete", id });
  await expectNothingHeld(service);
});

describe("pings", () => {
  test("in a flood get few pongs, and the last is always answered", async () => {
    const { ws } = await service.openSocket();
    const pongs = [];
    ws.on("pong", (data) => pongs.push(Number(data)));
    ws._socket.cork();
    for (const n of range(20_000, 1)) ws.ping(String(n));
    ws._socket.uncork();
    await expect.poll(() => pongs.at(-1)).toBe(20_000);
    expect(pongs.length).toBeLessThan(1_000);
    await expectNothingHeld(service);
  });

  test("count towards a message that they come inside", async () => {
    const socket = await service.openSocket();
    socket.ws.send("{", { fin: false });
    for (const _ of range(9_000)) socket.ws.pong("x".repeat(125));
    expect((await socket.closed).code).toBe(1009);
    await expectNothingHeld(service);
  });
});

describePostgres("while the database is slow", () => {
  let busy;
  let databaseUrl;
  let stallWrites;
  beforeAll(async () => {
    const env = await postgresDatabase();
    busy = await startService({ ...env, DATABASE_TIMEOUT_SECONDS: "120" });
    databaseUrl = env.DATABASE_URL;
    stallWrites = () => lock(env.DATABASE_URL, "SELECT FROM log_bound FOR UPDATE");
  });

  test("a crowd of senders is refused at once, and all that were let in are written", async () => {
    const unlock = await stallWrites();
    const others = occupy(busy, "writes", 9 * MiB);
    const replies = [];
    for (const _ of range(60)) {
      const event = JSON.stringify(nodeEvent(newProduct(), 1, 1));
      const body = `${event}\n`.repeat(100).padEnd(170 * 1_000);
      busy.post("/events", body).then(async (reply) => replies.push(await reply.json()));
    }
    await expect.poll(() => replies.length).toBeGreaterThan(0);
    expect(new Set(replies.map(codeOf))).toEqual(new Set(["UNAVAILABLE"]));
    await unlock();
    await expect.poll(() => replies.length).toBe(60);
    const written = replies.filter(({ errors }) => !errors);
    expect(written.length).toBeGreaterThanOrEqual(50);
    for (const report of written) expect(report).toMatchObject({ accepted: 1, duplicate: 99 });
    others.release();
    await expectNothingHeld(busy);
  });

  test.each([
    ["ordinary bodies", 600 * KiB, 4],
    ["very large bodies", 9 * MiB, 1],
  ])("%s wait unparsed, by any way in, and none is refused", async (_what, bytes, atOnce) => {
    const unlock = await stallWrites();
    const variables = () => ({ events: nodeEvent(newProduct(), 1, 1), x: "x".repeat(bytes) });
    const ways = [
      ...TRANSPORTS.map(
        ([, send]) =>
          async () =>
            (await send(busy, INGEST, variables())).data.ingestEvents,
      ),
      async () => (await busy.post("/events", eventOf(bytes))).json(),
    ];
    const reports = Promise.all([...ways, ...ways, ...ways].map((send) => send()));
    const { largeWrites } = busy.app.services.admission.permits;
    await expect.poll(() => largeWrites.queueLength).toBe(9 - atOnce);
    await expect.poll(() => busy.metric("freshstock_write_queue_events")).toBe(atOnce);
    await unlock();
    expect(await reports).toMatchObject(Array(9).fill({ accepted: 1 }));
    await expectNothingHeld(busy);
  });

  test("a large query that waits keeps no write waiting", async () => {
    const unlock = await lock(databaseUrl, "LOCK dead_letter");
    const query = "{ deadLetters { items { id } } }";
    const replies = TRANSPORTS.flatMap(([, send]) =>
      range(4).map(() => send(busy, query, { x: "x".repeat(600 * KiB) })),
    );
    await expect.poll(() => held(busy).writes).toBeGreaterThan(8 * 600 * KiB);
    expect((await busy.post("/events", eventOf(600 * KiB))).status).toBe(200);
    await unlock();
    expect((await Promise.all(replies)).map(codeOf)).toEqual(Array(8).fill(undefined));
  });

  test("bodies of the most events are not parsed only to be refused", async () => {
    const unlock = await stallWrites();
    const body = `${JSON.stringify(nodeEvent(newProduct(), 1, 1))}\n`.repeat(10_000);
    const replies = Promise.all(range(6).map(() => busy.post("/events", body)));
    await expect.poll(() => busy.metric("freshstock_write_queue_events")).toBe(40_000);
    await unlock();
    expect((await replies).map(({ status }) => status)).toEqual(Array(6).fill(200));
  });

  test("mutations stay counted after their clients have left, until they commit", async () => {
    const unlock = await stallWrites();
    const ids = [newProduct(), newProduct()];
    const [first, second] = ids.map((id) => ({ events: nodeEvent(id, 1, 7), x: "x".repeat(MiB) }));
    const body = JSON.stringify({ query: INGEST, variables: first });
    const sender = await openConnection(busy);
    sender.post("/graphql", { "content-length": body.length }, body);
    const socket = await busy.openSocket();
    socket.start(INGEST, second);
    await expect.poll(() => busy.metric("freshstock_write_queue_events")).toBe(2);

    sender.socket.destroy();
    socket.ws.terminate();
    await expect.poll(() => busy.metric("freshstock_sockets")).toBe(0);
    expect(held(busy).writes).toBeGreaterThan(2 * MiB);
    await unlock();
    await expectNothingHeld(busy);
    for (const id of ids) expect(await busy.quantity(id)).toBe(7);
  });
});
