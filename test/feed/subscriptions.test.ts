import { pino } from "pino";
import { beforeAll, expect, test } from "vitest";
import { parseCursor } from "../../src/domain/cursor.js";
import { EVERYTHING } from "../../src/domain/filter.js";
import { Feed } from "../../src/feed/feed.js";
import { Budget } from "../../src/overload/budget.js";
import { createPermits } from "../../src/overload/resources.js";
import { SILENT_NOTIFIER } from "../../src/store/store.js";
import { defer } from "../support/cleanup.js";
import { codeOf, SUBSCRIPTION } from "../support/client.js";
import { describeBoth } from "../support/databases.js";
import { countingEvents, newProduct, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const IDLE = { subscribers: 0, liveQueues: 0, indexedProducts: 0, backlogBytes: 0, lagSeconds: 0 };

describeBoth("subscriptions", (newDatabase) => {
  let service;
  const stats = () => service.app.services.feed.stats;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });

  test("a resume has no gap or repeat where it meets live updates", async () => {
    const productIds = [newProduct()];
    const subscriptions = [];
    let after = await service.headCursor();
    await service.ingest(countingEvents(productIds[0], 1200));
    for (const step of range(30)) {
      if (step % 3 === 0) subscriptions.push(service.subscribe({ productIds, after }));
      await service.ingest(countingEvents(productIds[0], 10, 1201 + step * 10));
    }
    for (const subscription of subscriptions) {
      await subscription.received(1500);
      expect(subscription.quantities()).toEqual(range(1500, 1));
    }
    after = subscriptions[0].items[1497].cursor;
    const fromTheMiddleOfACommit = service.subscribe({ productIds, after });
    await fromTheMiddleOfACommit.received(2);
    expect(fromTheMiddleOfACommit.quantities()).toEqual([1499, 1500]);
  });

  test("a snapshot taken during writes is followed by exactly the later ones", async () => {
    const productIds = [newProduct()];
    const subscriptions = [];
    for (const event of countingEvents(productIds[0], 60)) {
      await service.ingest(event);
      if (subscriptions.length < 20)
        subscriptions.push(service.subscribe({ productIds, snapshot: true }));
    }
    for (const subscription of subscriptions) {
      await expect.poll(() => subscription.quantities().at(-1)).toBe(60);
      const [first] = subscription.quantities();
      expect(subscription.quantities()).toEqual(range(61 - first, first));
    }
  });

  test("only a snapshot's last item has a cursor, which resumes after it", async () => {
    const productIds = [newProduct()];
    await service.ingest(
      ["A", "B"].map((shipNode) => nodeEvent(productIds[0], 1, 1, { shipNode })),
    );
    const items = await service.subscribe({ productIds, snapshot: true }).received(2);
    expect(items).toMatchObject([
      {
        cursor: null,
        transition: null,
        previousSellableQuantity: null,
        availability: { shipNode: "A" },
      },
      {
        cursor: await service.headCursor(),
        availability: { shipNode: "B", id: items[1].availabilityId },
      },
    ]);
    await service.ingest(nodeEvent(productIds[0], 2, 0, { shipNode: "A" }));
    expect(
      await service.subscribe({ productIds, after: items[1].cursor }).received(1),
    ).toMatchObject([{ transition: "OUT_OF_STOCK", availabilityId: items[0].availabilityId }]);
  });

  test("a snapshot holds 10,000 records, and no more", async () => {
    const productIds = [newProduct()];
    await service.ingest(
      range(10_000).map((n) => nodeEvent(productIds[0], 1, 1, { shipNode: `N${n}` })),
    );
    await service.subscribe({ productIds, snapshot: true }).received(10_000);
    await service.ingest(nodeEvent(productIds[0], 1, 1));
    expect(await service.subscribe({ productIds, snapshot: true }).failure()).toBe(
      "LIMIT_EXCEEDED",
    );
  });

  test("misuse is an error that says what to do", async () => {
    const both = { snapshot: true, after: await service.headCursor() };
    expect(await service.subscribe(both).failure()).toBe("BAD_USER_INPUT");
    const overHttp = await service.request(SUBSCRIPTION);
    expect([codeOf(overHttp), overHttp.errors[0].message]).toEqual([
      "BAD_USER_INPUT",
      expect.stringContaining("WebSocket"),
    ]);
  });

  test("subscribers to one update each get their own selection and variables", async () => {
    const id = newProduct();
    const socket = await service.openSocket();
    const query = `subscription ($id: String!, $all: Boolean!) {
      availabilityChanged(productIds: [$id]) { availability { inStock shipNode @include(if: $all) } } }`;
    await expect.poll(stats).toEqual(IDLE);
    for (const all of [true, false, true]) socket.start(query, { id, all });
    await expect.poll(() => stats().liveQueues).toBe(3);
    await service.ingest(nodeEvent(id, 1, 1));
    await expect.poll(() => socket.pushed.length).toBe(3);
    const byId = socket.messages.slice(1).sort((a, b) => a.id - b.id);
    expect(
      byId.map(({ payload }) => payload.data.availabilityChanged.availability.shipNode),
    ).toEqual(["LEEDS", undefined, "LEEDS"]);
  });

  test("one that stops reading is dropped from memory, slows nobody, and catches up", async () => {
    const id = newProduct();
    const stalled = await service.openSocket();
    await expect.poll(stats).toEqual(IDLE);
    stalled.start(`subscription { availabilityChanged(productIds: ["${id}"]) {
      availability { sellableQuantity itemAttributes } } }`);
    await expect.poll(() => stats().liveQueues).toBe(1);
    stalled.ws.pause();
    const reading = await service.subscribeLive({ productIds: [id] });

    // Until the kernel's buffers are full, and then the live queue.
    const itemAttributes = "x".repeat(4000);
    let sent = 0;
    while (stats().liveQueues === 2) {
      expect(sent).toBeLessThan(20_000);
      await service.ingest(
        range(250, sent + 1).map((n) => nodeEvent(id, n, n, { itemAttributes })),
      );
      sent += 250;
      await reading.received(sent);
    }
    await service.ingest(countingEvents(id, 700, sent + 1));
    await reading.received(sent + 700);
    expect(stats()).toMatchObject({ subscribers: 2, liveQueues: 1, backlogBytes: 0 });

    stalled.ws.resume();
    await expect.poll(() => stats().liveQueues).toBe(2);
    await service.ingest(countingEvents(id, 1, sent + 701));
    await expect.poll(() => stalled.pushed.length).toBe(sent + 701);
    expect(stalled.pushed.map(({ availability }) => availability.sellableQuantity)).toEqual(
      range(sent + 701, 1),
    );
  });

  async function feedOfFiveRecords(budget) {
    const { database, lanes } = service.app.services;
    const store = { background: database, notifier: SILENT_NOTIFIER };
    const feed = new Feed(
      store,
      lanes,
      { budgets: { backlogs: budget }, permits: createPermits(30_000) },
      pino({ level: "silent" }),
    );
    defer(() => feed.close());
    const id = newProduct();
    const after = parseCursor(await service.headCursor());
    await service.ingest(range(5).map((n) => nodeEvent(id, 1, n, { shipNode: `N${n}` })));
    const subscribe = (start) =>
      feed
        .subscribe({ ...EVERYTHING, productIds: new Set([id]) }, start, (read) => read())
        [Symbol.asyncIterator]();
    return { subscribe, after };
  }
  const next = async (subscriber) => (await subscriber.next()).value.record.key.location;

  test("past the budget for backlogs, a stalled resume reads again and a stalled snapshot is told", async () => {
    const { subscribe, after } = await feedOfFiveRecords(new Budget(1000, 10));
    const [resume, snapshot] = [subscribe(after), subscribe("snapshot")];
    expect([await next(resume), await next(snapshot)]).toEqual(["N0", "N0"]);
    for (const expected of ["N1", "N2", "N3", "N4"]) expect(await next(resume)).toBe(expected);
    await expect(next(snapshot)).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });

  test("a wave of snapshots past that budget takes turns, and none that reads is dropped", async () => {
    const { subscribe } = await feedOfFiveRecords(new Budget(1000, 60_000));
    const readAll = async (subscriber) => {
      const locations = [];
      while (locations.push(await next(subscriber)) < 5)
        await new Promise((resolve) => setTimeout(resolve, 5));
      return locations.join();
    };
    const wave = await Promise.all(range(20).map(() => readAll(subscribe("snapshot"))));
    expect(wave).toEqual(Array(20).fill("N0,N1,N2,N3,N4"));
  });

  test("10,000 subscriptions that end in every way leave nothing behind", async () => {
    const after = await service.headCursor();
    const starts = [{}, { snapshot: true }, { after }];
    const query = `subscription ($id: String!, $after: String, $snapshot: Boolean! = false) {
      availabilityChanged(productIds: [$id], after: $after, snapshot: $snapshot) { cursor } }`;
    for (const round of range(20)) {
      const sockets = await Promise.all(range(50).map(() => service.openSocket()));
      for (const socket of sockets) {
        for (const n of range(10))
          socket.start(query, { id: `IDLE-${round}-${n}`, ...starts[n % 3] });
      }
      // In the other rounds they are cut off while they start.
      if (round % 2 === 0) await expect.poll(() => stats().liveQueues).toBeGreaterThanOrEqual(500);
      for (const [index, socket] of sockets.entries()) {
        socket.send({ type: "complete", id: "1" });
        socket.send({
          type: "subscribe",
          id: "1",
          payload: { query, variables: { id: "REUSED" } },
        });
        if (index % 2 === 0) socket.ws.close();
        else socket.ws.terminate();
      }
    }
    await expect.poll(() => service.metric("freshstock_sockets")).toBe(0);
    await expect.poll(stats).toEqual(IDLE);
  });
});
