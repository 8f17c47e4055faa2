import { once } from "node:events";
import { beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { LIMITS, MiB } from "../../src/base/limits.js";
import { parseCursor } from "../../src/domain/cursor.js";
import { defer } from "../support/cleanup.js";
import { codeOf, SUBSCRIPTION } from "../support/client.js";
import { embeddedDatabase } from "../support/databases.js";
import { countingEvents, newProduct, nodeEvent, range } from "../support/events.js";
import { expectNothingHeld, held, occupy } from "../support/overload.js";
import { startService } from "../support/service.js";

const itemAttributes = { text: "x".repeat(60_000) };
const WITH_ATTRIBUTES = `subscription ($after: String, $productIds: [String!], $snapshot: Boolean! = false) {
  availabilityChanged(after: $after, productIds: $productIds, snapshot: $snapshot) {
    availability { sellableQuantity itemAttributes } } }`;
/** Of 100 records each, so 6 MB. */
const LARGE = range(6).map((n) => `LARGE${n}`);
const quantityOf = ({ availability }) => availability.sellableQuantity;

let service;
let feed;
let start;
beforeAll(async () => {
  service = await startService(await embeddedDatabase());
  feed = service.app.services.feed;
  start = await service.headCursor();
  for (const [index, id] of LARGE.entries()) {
    const event = (n) => nodeEvent(id, 1, index * 100 + n, { shipNode: `N${n}`, itemAttributes });
    await service.ingest(range(100).map(event));
  }
  await service.ingest(countingEvents("SMALL", 3));
});
beforeEach(() => expectNothingHeld(service));

/** Subscribes without a socket, so that the test decides when each item is taken. */
function follow(productIds, from) {
  const filter = { productIds: productIds && new Set(productIds), locations: {} };
  const stream = feed.subscribe(filter, from, (read) => read());
  defer(() => stream.close());
  return stream;
}

async function take(stream, count) {
  const quantities = [];
  await stream.starting;
  while (quantities.length < count && (await stream.ready())) {
    const item = stream.take();
    if (item) quantities.push(item.record.currentAvailability.availableQuantity);
  }
  return quantities;
}

describe("backlogs", () => {
  test("of sockets that stop reading stay in their budget, hold up nobody, and go on in order", async () => {
    const sockets = [await service.openSocket(), await service.openSocket()];
    for (const socket of sockets) {
      socket.ws.pause();
      for (const _ of range(150)) socket.start(WITH_ATTRIBUTES, { after: start });
    }
    await expect.poll(() => held(service).unsent).toBeGreaterThan(0);
    const other = service.subscribe({ productIds: ["SMALL"], after: start });
    await other.received(3);
    expect(await service.metric('freshstock_held_bytes{budget="backlogs"}')).toBeGreaterThan(0);
    expect(held(service).backlogs).toBeLessThan(64 * MiB);
    expect(held(service).unsent).toBeLessThan(MiB);

    const [socket] = sockets;
    for (const id of range(149, 2)) socket.send({ type: "complete", id: String(id) });
    socket.ws.resume();
    const first = () => socket.messages.filter(({ id }) => id === "1");
    await expect.poll(() => first().length).toBeGreaterThanOrEqual(50);
    const quantities = first().map(({ payload }) => quantityOf(payload.data.availabilityChanged));
    expect(quantities).toEqual(range(quantities.length));
  });

  test("that are evicted are read again with nothing lost, but half a snapshot is UNAVAILABLE", async () => {
    const [resumed, snapshot] = [follow(LARGE, parseCursor(start)), follow(["LARGE0"], "snapshot")];
    expect(await take(resumed, 2)).toEqual([0, 1]);
    await take(snapshot, 1);

    const others = occupy(service, "backlogs");
    others.resize(64 * MiB - 1);
    await service.subscribe({ productIds: ["SMALL"], snapshot: true }).received(1);
    expect(held(service).backlogs).toBe(others.bytes);
    others.release();
    expect(await take(resumed, 20)).toEqual(range(20, 2));
    await expect(snapshot.ready()).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });

  test("of a crowd that reconnects each get what they missed once, and then what is new", async () => {
    const [id, after] = [newProduct(), await service.headCursor()];
    await service.ingest(countingEvents(id, 10));
    const sockets = await Promise.all(range(100).map(() => service.openSocket()));
    for (const socket of sockets) socket.start(SUBSCRIPTION, { productIds: [id], after });
    await service.ingest(countingEvents(id, 1, 11));
    await expect
      .poll(() => sockets.map(({ pushed }) => pushed.map(quantityOf)))
      .toEqual(Array(100).fill(range(11, 1)));
  });
});

describe("a snapshot", () => {
  test("past its bytes is refused", async () => {
    const socket = await service.openSocket();
    const reply = await socket.request(WITH_ATTRIBUTES, { productIds: LARGE, snapshot: true });
    expect(codeOf(reply)).toBe("LIMIT_EXCEEDED");
    expect(reply.errors[0].message).toContain(String(LIMITS.snapshotBytes));
    expect(reply.errors[0].extensions).toEqual({ code: "LIMIT_EXCEEDED", limit: "snapshot" });
    await expectNothingHeld(service);
  });

  test("that is large waits for more room than a resume does, and then comes whole", async () => {
    const others = occupy(service, "backlogs", 20 * MiB);
    const large = service.subscribe({ productIds: ["LARGE1"], snapshot: true });
    await service.subscribe({ productIds: ["SMALL"], after: start }).received(3);
    expect(large.items).toEqual([]);
    others.release();
    await large.received(100);
    expect(large.quantities().sort((a, b) => a - b)).toEqual(range(100, 100));
  });
});

describe("live queues", () => {
  const largeChanges = (id, count) =>
    range(count, 1).map((n) => nodeEvent(id, n, n, { itemAttributes }));
  async function followLive(productIds) {
    const before = feed.stats.liveQueues;
    const stream = follow(productIds, "now");
    stream.starting = stream.ready();
    await expect.poll(() => feed.stats.liveQueues).toBe(before + 1);
    return stream;
  }

  test("one that is full is dropped, and its subscriber goes on from the table", async () => {
    const id = newProduct();
    const stream = await followLive([id]);
    await service.ingest(largeChanges(id, 80));
    expect(feed.stats.liveQueues).toBe(0);
    expect(await take(stream, 80)).toEqual(range(80, 1));
  });

  test("a sweep drops one that keeps an old change, but not one that is read", async () => {
    const [quiet, busy] = [newProduct(), newProduct()];
    const [stalled, reading] = [await followLive([quiet]), await followLive([busy])];
    await service.ingest(countingEvents(quiet, 2));
    const changes = largeChanges(busy, 600);
    for (const from of range(12).map((n) => n * 50)) {
      await service.ingest(changes.slice(from, from + 50));
      expect(await take(reading, 50)).toEqual(range(50, from + 1));
    }
    expect(feed.stats.liveQueues).toBe(1);
    await service.ingest(countingEvents(quiet, 1, 3));
    expect(await take(stalled, 3)).toEqual([1, 2, 3]);
  });

  test("a commit that is too much to match in one step reaches every one whole", async () => {
    const id = newProduct();
    const elsewhere = { locations: { NODE: new Set(["NOWHERE"]) } };
    for (const _ of range(2_000)) {
      const stream = feed.subscribe(elsewhere, "now", (read) => read());
      defer(() => stream.close());
      void stream.ready();
    }
    await expect.poll(() => feed.stats.liveQueues).toBe(2_000);
    const stream = await followLive([id]);
    await service.ingest(countingEvents(id, 1_200));
    expect(await take(stream, 1_200)).toEqual(range(1_200, 1));
  });
});

test("a socket that answers no ping for five minutes is closed, and one that does is kept", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  defer(() => void vi.useRealTimers());
  const [answering, silent] = [await service.openSocket(), await service.openSocket()];
  silent.ws.pong = () => {};
  for (const _ of range(13)) {
    expect(silent.ws.readyState).toBe(silent.ws.OPEN);
    vi.advanceTimersByTime(25_000);
    await once(answering.ws, "ping");
    answering.send({ type: "ping" });
    await once(answering.ws, "message");
  }
  expect(await silent.closed).toMatchObject({ code: 1006 });
  expect(answering.ws.readyState).toBe(answering.ws.OPEN);
});
