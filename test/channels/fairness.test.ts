import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { Client, codeOf, SUBSCRIPTION } from "../support/client.js";
import { testPostgres } from "../support/databases.js";
import { nodeEvent, range } from "../support/events.js";
import { expectNothingHeld, openConnection } from "../support/overload.js";
import { PRODUCT_STOCK, STOCK_CHANGED, startShop } from "./shop.js";

const RATE = 100;
const ids = (count, prefix = "P") => range(count).map((n) => `${prefix}${n}`);
const HEAVY = `query ($productIds: [String!]!) {
  ${range(4).map((n) => `a${n}: productStock(productIds: $productIds) { level }`)} }`;
const QUARTER = { productIds: ids(250) };

let shop;
beforeAll(async () => {
  const env = { RATE_LIMIT_PER_MINUTE: String(RATE), PUBLIC_READS: "true" };
  const files = {
    "s.csv": `shipNode,lat,lon\n${ids(2_000, "S")
      .map((id, n) => `${id},50,${n / 100}`)
      .join("\n")}`,
  };
  shop = await startShop(
    { web: { public: true, pickup: { storesFile: "s.csv" } } },
    { env, files, watched: true },
  );
});

let visitors = 0;
const newAddress = () => ({ "x-forwarded-for": `192.0.2.${++visitors}` });
const newVisitor = () => shop.on("web").with(newAddress());

/** A request that counts as this many, and reads nothing. */
const padded = (requests) => `{ __typename } #${"x".repeat(requests * 6_400 - 200)}`;

/** How often something is answered before the rate limit refuses it. */
async function timesAnswered(ask) {
  for (const times of range(RATE)) {
    const reply = await ask();
    if (!reply.errors) continue;
    expect(reply.errors[0]).toMatchObject({
      message: expect.stringContaining("a minute"),
      extensions: { code: "LIMIT_EXCEEDED" },
    });
    return times;
  }
}

/** Holds each read of records until `pass` is called for it. */
function holdReads() {
  const waiting = [];
  let isOpen = false;
  const reads = shop.watchReads(async (read) => {
    if (!isOpen) await new Promise((resolve) => waiting.push(resolve));
    return read();
  });
  return Object.assign(reads, {
    waiting,
    open() {
      isOpen = true;
      for (const pass of waiting) pass();
    },
  });
}

describe("the anonymous limit counts work", () => {
  test("a query of 4 × 250 sums is 100 requests, and is answered though fewer are left", async () => {
    const visitor = newVisitor();
    await visitor.request(padded(90));
    expect(await timesAnswered(() => visitor.request(HEAVY, QUARTER))).toBe(1);
    expect((await visitor.getWith({ query: "{ __typename }" })).status).toBe(429);
  });

  test("queries that come at once, on a socket, cannot all start", async () => {
    const socket = await newVisitor().openSocket();
    const replies = await Promise.all(range(8).map(() => socket.request(PRODUCT_STOCK, QUARTER)));
    expect(replies.filter(({ errors }) => !errors)).toHaveLength(4);
    expect(replies.map(codeOf)).toContain("LIMIT_EXCEEDED");
  });

  test("but not that of a key whose socket does not wait for its acknowledgement", async () => {
    const socket = await newVisitor().openSocket(null);
    socket.ws._socket.cork();
    socket.send({
      type: "connection_init",
      payload: { authorization: shop.headers.authorization },
    });
    for (const _ of range(3)) socket.start(padded(RATE));
    socket.ws._socket.uncork();
    await expect.poll(() => socket.messages.filter(({ type }) => type === "next")).toHaveLength(3);
  });

  test("a subscription to 250 sums is 25", async () => {
    const socket = await newVisitor().openSocket();
    expect(await timesAnswered(() => socket.request(STOCK_CHANGED, QUARTER))).toBe(4);
    socket.ws.terminate();
    await expectNothingHeld(shop);
  });

  test.for([
    ["a scan", '{ nodeAvailability(filter: { productClass: "X" }) { items { id } } }', 10],
    ["a search", '{ productIds(contains: "x") { items } }', 10],
    ["totals", `{ nodeTotals(productIds: ${JSON.stringify(ids(500))}) { nodeCount } }`, 2],
    ["introspection", "{ __schema { queryType { name } } }", 10],
    ["a long request", padded(50), 2],
  ])("so does it with PUBLIC_READS, for %s", async ([, query, times]) => {
    const visitor = new Client(shop.url, newAddress());
    expect(await timesAnswered(() => visitor.request(query))).toBe(times);
  });

  test("and for a snapshot", async () => {
    await shop.ingest(nodeEvent("P0", 0, 1));
    const socket = await new Client(shop.url, newAddress()).openSocket();
    const snapshot = () => socket.request(SUBSCRIPTION, { productIds: ids(500), snapshot: true });
    expect(await timesAnswered(snapshot)).toBe(2);
  });

  test("how much stock there is, and at how many nodes, changes no price", async () => {
    const nodes = ids(10, "N").map((shipNode) => nodeEvent("MANY", 0, 999, { shipNode }));
    await shop.ingest(nodes, nodeEvent("FEW", 0, 10));
    const timesFor = (id) => {
      const [visitor, productIds] = [newVisitor(), Array(250).fill(id)];
      return timesAnswered(() => visitor.request(PRODUCT_STOCK, { productIds }));
    };
    expect(await Promise.all(["MANY", "FEW"].map(timesFor))).toEqual([4, 4]);
  });

  test("a shopper's page, badges, basket and stores come to under 20 of the default 1,200", async () => {
    const shopper = newVisitor();
    const socket = await shopper.openSocket();
    const page = async () => {
      const lines = JSON.stringify(ids(10).map((id) => ({ id }))).replaceAll('"id"', "productId");
      const replies = [
        await shopper.request(PRODUCT_STOCK, { productIds: ids(48) }),
        await socket.request(STOCK_CHANGED, { productIds: ids(48) }),
        await shopper.request(`{ basketStock(lines: ${lines}) { available } }`),
        await shopper.request(
          `{ pickupStores(lines: ${lines}, near: { latitude: 50, longitude: 5 }, onlyAvailable: true) { storeId } }`,
        ),
      ];
      return replies.find(({ errors }) => errors) ?? {};
    };
    expect(await timesAnswered(page)).toBeGreaterThanOrEqual(RATE / 20);
    socket.ws.terminate();
  });
});

describe("one client does not fill a shared queue", () => {
  // A read that an earlier test left in the queue would be held in place of this test's own.
  beforeEach(async () => {
    await expectNothingHeld(shop);
    await newVisitor().quantity("NOTHING");
  });

  testPostgres("while its reads hang, another's query is answered", async () => {
    const [visitor, reads] = [newVisitor(), holdReads()];
    const heavy = range(3).map(() => visitor.products(ids(60)));
    try {
      await expect.poll(() => reads.waiting.length).toBeGreaterThan(0);
      const ordinary = newVisitor().quantity("NOTHING");
      await expect.poll(() => reads.waiting.length).toBe(2);
      reads.waiting[1]();
      expect(await ordinary).toBeNull();
    } finally {
      reads.open();
    }
    for (const answers of await Promise.all(heavy)) expect(answers).toHaveLength(60);
  });

  testPostgres("a shopper's page of sums is still one statement", async () => {
    const reads = shop.watchReads();
    await newVisitor().products(ids(48));
    expect(reads.count).toBe(1);
  });

  testPostgres("nothing more is read for one that has left", async () => {
    const [connection, reads] = [await openConnection(shop), holdReads()];
    const body = JSON.stringify({ query: HEAVY, variables: QUARTER });
    connection.post("/storefront/web", { ...newAddress(), "content-length": body.length }, body);
    await expect.poll(() => reads.count).toBe(1);
    connection.socket.destroy();
    await connection.closed;
    await shop.get("/healthz");
    reads.open();
    await expect.poll(() => shop.metric('freshstock_held_bytes{budget="pages"}')).toBe(0);
    expect(reads.count).toBeLessThan(5);
  });

  testPostgres("a push does not wait for all that another has subscribed to", async () => {
    const watching = await newVisitor().watch(["LIVE"]);
    await shop.ingest(nodeEvent("LIVE", 0, 2));
    await watching.saw(null, 2);
    const [socket, reads] = [await newVisitor().openSocket(), holdReads()];
    try {
      for (const prefix of "AB") socket.start(STOCK_CHANGED, { productIds: ids(250, prefix) });
      await expect.poll(() => shop.app.services.storefront.live.stats.products).toBe(501);
      await shop.ingest(nodeEvent("LIVE", 1, 3));
      // The 500 products take over 30 reads.
      for (const n of range(10)) {
        await expect.poll(() => reads.waiting.length).toBeGreaterThan(n);
        reads.waiting[n]();
      }
      await watching.saw(null, 2, 3);
    } finally {
      reads.open();
    }
    await expect.poll(() => socket.messages.length).toBe(501);
  });
});
