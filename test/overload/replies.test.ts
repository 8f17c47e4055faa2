import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { LIMITS, MiB } from "../../src/base/limits.js";
import { TRANSPORTS } from "../support/client.js";
import { describeBoth, embeddedDatabase } from "../support/databases.js";
import { at, FULL_EVENT, jsonLines, nodeEvent, range } from "../support/events.js";
import { expectNothingHeld, held, occupy, openConnection } from "../support/overload.js";
import { startService } from "../support/service.js";

const many = (count, text) => range(count).map(text).join(" ");
const idsOf = (prefix, count) => range(count).map((n) => prefix + String(n).padStart(4, "0"));
const windows = (count) =>
  range(count).map((n) => ({
    ...FULL_EVENT.data.currentAvailability,
    fromTs: at(n * 86_400),
    toTs: at((n + 1) * 86_400),
  }));

const LARGE = idsOf("L", 40);
const ATTRIBUTES = { text: "x".repeat(60_000) };
/** With these, 40 records of 60 KB make more than one reply. */
const COPIES = many(15, (n) => `a${n}: itemAttributes`);
const largeEvents = () => LARGE.map((id) => nodeEvent(id, 1, 1, { itemAttributes: ATTRIBUTES }));

describeBoth("look-ups that share a statement", (newDatabase) => {
  test("each get all their records in order, whether none, one or many are large", async () => {
    const service = await startService(await newDatabase());
    const nodes = idsOf("N", 12);
    const largeNodesOf = { NONE: [], ONE: [nodes[5]], MANY: nodes.slice(2, 10) };
    const recordsOf = (productId) =>
      nodes.map((shipNode) => ({
        shipNode,
        itemAttributes: largeNodesOf[productId].includes(shipNode) ? ATTRIBUTES : null,
      }));
    const products = Object.keys(largeNodesOf);
    await service.ingest(
      products.flatMap((id) => recordsOf(id).map((data) => nodeEvent(id, 1, 1, data))).reverse(),
    );
    const query = `query ($id: String!, $first: Int!) {
      nodeAvailability(productIds: [$id], first: $first) { items { shipNode itemAttributes } } }`;
    for (const first of [1, 3, 6, 12, 1000]) {
      const pages = await Promise.all(products.map((id) => service.query(query, { id, first })));
      expect(pages).toEqual(products.map((id) => ({ items: recordsOf(id).slice(0, first) })));
    }
  });
});

describeBoth("a page that reaches its budget ends early, and the next goes on", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
    await service.ingest(largeEvents());
    await service.post(
      "/events",
      jsonLines(LARGE.map((id) => ({ id, text: "x".repeat(100_000) }))),
    );
  });

  async function pageThrough(field, parameters, selection) {
    const query = `query ($after: String) { ${field}(first: 1000, after: $after ${parameters}) {
      items { ${selection} } pageInfo { hasNextPage endCursor } } }`;
    const pages = [];
    for (let pageInfo = { hasNextPage: true, endCursor: null }; pageInfo.hasNextPage; ) {
      const page = await service.query(query, { after: pageInfo.endCursor });
      expect(JSON.stringify(page).length).toBeLessThan(LIMITS.replyBytes);
      pages.push(page.items);
      pageInfo = page.pageInfo;
    }
    expect(pages.length).toBe(2);
    await expectNothingHeld(service);
    return pages.flat();
  }

  test("of records", async () => {
    const records = await pageThrough("nodeAvailability", "", `productId ${COPIES}`);
    expect(records.map(({ productId, a14 }) => [productId, a14])).toEqual(
      LARGE.map((id) => [id, ATTRIBUTES]),
    );
  });

  test.each([false, true])("of changes, with newestFirst: %s", async (newestFirst) => {
    const selection = `availability { productId ${COPIES} }`;
    const changes = await pageThrough("changes", `newestFirst: ${newestFirst}`, selection);
    expect(changes.map(({ availability }) => availability.productId)).toEqual(
      newestFirst ? LARGE.toReversed() : LARGE,
    );
  });

  test("of dead letters", async () => {
    const letters = await pageThrough(
      "deadLetters",
      "",
      many(6, (n) => `a${n}: body`),
    );
    expect(letters.map(({ a5 }) => JSON.parse(a5).id)).toEqual(LARGE);
  });
});

describe("replies", () => {
  const ORDINARY = idsOf("O", 1_000);
  const page = (selection, parameters = "") =>
    `nodeAvailability(shipNodes: ["LEEDS"] ${parameters}) { items { ${selection} } pageInfo { hasNextPage } }`;
  const LARGE_BODY = JSON.stringify({ query: `{ ${page(COPIES)} }` });
  const askForLarge = (connection) =>
    connection.post("/graphql", { "content-length": LARGE_BODY.length }, LARGE_BODY);

  let service;
  beforeAll(async () => {
    service = await startService(await embeddedDatabase());
    const futureAvailability = windows(21);
    await service.ingest(
      largeEvents(),
      nodeEvent("WINDOWS", 1, 1, { shipNode: "HULL", futureAvailability: windows(1_000) }),
      ORDINARY.map((productId) => ({
        ...FULL_EVENT,
        data: { ...FULL_EVENT.data, productId, futureAvailability },
      })),
    );
  });
  beforeEach(() => expectNothingHeld(service));

  async function scalarFields(type) {
    const { fields } = await service.query(
      `{ __type(name: "${type}") { fields { name args { name } } } }`,
    );
    const names = fields.filter(({ args }) => args.length === 0).map(({ name }) => name);
    return names.filter((name) => !name.endsWith("Availability")).join(" ");
  }

  test("1,000 records with 21 windows and every field come whole", async () => {
    const [record, window] = await Promise.all(
      ["Availability", "AvailabilityWindow"].map(scalarFields),
    );
    const { items, pageInfo } = await service.query(`{
      nodeAvailability(shipNodes: ["YORK"], first: 1000) { pageInfo { hasNextPage } items {
        ${record} currentAvailability { ${window} } futureAvailability { ${window} } } } }`);
    expect(items.map(({ productId }) => productId)).toEqual(ORDINARY);
    expect([items[999].futureAvailability.length, pageInfo.hasNextPage]).toEqual([21, false]);
  });

  test("each page holds an item, even once the others have spent the budget", async () => {
    const { data } = await service.request(
      `{ ${many(3, (n) => `p${n}: ${page("...copies")}`)} } fragment copies on Availability { ${COPIES} }`,
    );
    const pages = Object.values(data);
    expect(pages.map(({ pageInfo }) => pageInfo.hasNextPage)).toEqual([true, true, true]);
    expect(pages.map(({ items }) => items.length).sort((a, b) => a - b)).toEqual([1, 1, 24]);
  });

  describe.each(TRANSPORTS)("on %s", (_name, send) => {
    const lists = (count) => many(count, (n) => `a${n}: futureAvailability { ...window }`);
    const WINDOW = "fragment window on AvailabilityWindow { fromTs toTs availableQuantity }";

    test("99 aliases of a list end a page early, and a few leave it whole", async () => {
      const itemsUnder = async (count) => {
        const query = `{ nodeAvailability(shipNodes: ["YORK"], first: 1000) {
          items { ${lists(count)} } } } ${WINDOW}`;
        const reply = await send(service, query);
        expect(JSON.stringify(reply).length).toBeLessThan(LIMITS.replyBytes);
        return reply.data.nodeAvailability.items.length;
      };
      expect(await itemsUnder(99)).toBeLessThan(200);
      expect(await itemsUnder(5)).toBe(1_000);
    });

    test("one item that its aliases make too large is refused", async () => {
      const query = `{ nodeAvailability(productIds: ["WINDOWS"], first: 1) { items { ${lists(99)} } } } ${WINDOW}`;
      expect((await send(service, query)).errors[0].message).toContain("bytes of one item");
    });
  });

  test("a page is served as a large one when the budget for pages is full", async () => {
    occupy(service, "pages");
    expect((await service.query(`{ ${page("productId")} }`)).items).toHaveLength(40);
  });

  test("large replies take turns, small ones go past, and nothing is read for a client that left", async () => {
    const { largeReplies } = service.app.services.admission.permits;
    const permits = [await largeReplies.acquire(), await largeReplies.acquire()];
    const leaver = askForLarge(await openConnection(service));
    const socket = await service.openSocket();
    socket.start(`{ ${page(COPIES)} }`);
    await expect.poll(() => largeReplies.queueLength).toBe(2);
    expect(Object.keys(held(service))).toEqual(["requests"]);

    leaver.socket.destroy();
    socket.ws.terminate();
    await expect.poll(() => service.metric("freshstock_sockets")).toBe(0);
    expect(await service.quantity("L0000")).toBe(1);
    // A read would now fail, and be counted as an internal error.
    await service.sql("ALTER TABLE availability RENAME TO hidden");
    for (const release of permits) release();
    await expectNothingHeld(service);
    await service.sql("ALTER TABLE hidden RENAME TO availability");
    expect(await service.metric('freshstock_errors_total{code="INTERNAL_SERVER_ERROR"}')).toBe(0);
    expect((await service.query(`{ ${page(COPIES)} }`)).items.length).toBeGreaterThan(1);
  });

  test("unread replies are counted, pipelined ones too, until their connection closes", async () => {
    const connection = await openConnection(service);
    connection.socket.pause();
    askForLarge(askForLarge(connection));
    await expect.poll(() => held(service).unsent).toBeGreaterThan(40 * MiB);
    connection.socket.destroy();
    await expectNothingHeld(service);
  });

  test("a client that does not read loses its connection when another needs the room", async () => {
    const socket = await service.openSocket();
    socket.ws.pause();
    socket.start(`{ ${page(COPIES)} }`);
    const connection = await openConnection(service);
    askForLarge(connection).socket.pause();
    await expect.poll(() => held(service).unsent).toBeGreaterThan(40 * MiB);

    const others = occupy(service, "unsent");
    others.resize(others.bytes + 5 * MiB);
    expect((await service.query(`{ ${page(COPIES)} }`)).items.length).toBeGreaterThan(1);
    socket.ws.resume();
    connection.socket.resume();
    expect((await socket.closed).code).toBe(1006);
    await connection.closed;
    expect(connection.text.length).toBeLessThan(20 * MiB);
  });
});
