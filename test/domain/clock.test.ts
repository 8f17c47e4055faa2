import fc from "fast-check";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { span, testClock, windows } from "../channels/shop.js";
import { describeBoth } from "../support/databases.js";
import { at, newProduct, nodeEvent, range } from "../support/events.js";
import { retire } from "../support/retire.js";
import { startService } from "../support/service.js";

const NOON = 1_000;
const FIGURES = "sellableQuantity inStock known";
const PAGE = `query ($productIds: [String!], $shipNodes: [String!], $known: Boolean, $inStock: Boolean,
  $maxQuantity: Float, $first: Int! = 100, $after: String) {
  nodeAvailability(productIds: $productIds, shipNodes: $shipNodes, known: $known, inStock: $inStock,
    maxQuantity: $maxQuantity, first: $first, after: $after) {
    items { productId shipNode ${FIGURES} sellableAt } pageInfo { hasNextPage endCursor } } }`;
const TOTALS = `query ($productIds: [String!]!) { nodeTotals(productIds: $productIds) {
  productId sellableQuantity nodeCount inStockNodeCount unknownNodeCount } }`;

/** Leaves rows as an earlier release does when it rewrites them: with steps that no longer hold. */
const AS_REWRITTEN = `UPDATE availability SET previous_rank = rank, logged_quantity = 77,
  step_times = '{}', step_quantities = '{77}' WHERE location LIKE $1`;

describeBoth("a record's figure follows the clock", (newDatabase) => {
  const clock = testClock();
  let service;
  let id;
  beforeAll(async () => {
    service = await startService(await newDatabase(), clock.now);
  });
  beforeEach(() => {
    clock.second = 100;
    id = newProduct();
  });

  const untilNoon = (productId, second, before, after) =>
    nodeEvent(
      productId,
      second,
      0,
      windows(span(0, NOON, before), ...(after === null ? [] : [span(NOON, null, after)])),
    );
  const history = async (more = "") => {
    const { items } = await service.query(`{ changes(productIds: ["${id}"] ${more}) {
      items { previousSellableQuantity transition availability { ${FIGURES} } } } }`);
    return items.map(({ previousSellableQuantity, transition, availability }) => [
      previousSellableQuantity,
      availability.known ? availability.sellableQuantity : "unknown",
      transition,
    ]);
  };

  test("in fields, filters, totals and retirement's counts, whichever release wrote it", async () => {
    const window = fc.record({
      from: fc.option(fc.nat(6), { freq: 4 }),
      length: fc.option(fc.integer({ min: 1, max: 3 }), { freq: 4 }),
      quantity: fc.constantFrom(0, 0, -1, 0.1, 0.2, 3, 9),
    });
    const draft = fc.record({
      computedAt: fc.nat(3),
      spans: fc.array(window, { minLength: 1, maxLength: 4 }),
    });
    const productIds = range(12).map(newProduct);
    const shipNodes = ["A1", "A2", "B1", "B2", "B3"];
    const records = fc.sample(draft, { seed: 20, numRuns: 60 }).map(({ computedAt, spans }, n) => ({
      productId: productIds[Math.floor(n / 5)],
      shipNode: shipNodes[n % 5],
      computedAt,
      spans: spans.map(({ from, length, quantity }) => ({
        from: from ?? -Infinity,
        to: length === null ? Infinity : (from ?? 0) + length,
        quantity,
      })),
    }));
    const figureOf = ({ computedAt, spans }, now) => {
      const time = spans[0].from <= computedAt ? Math.max(now, spans[0].from) : now;
      const covering = spans.filter(({ from, to }) => from <= time && time < to);
      const latest = Math.max(...covering.map(({ from }) => from));
      const found = covering.findLast(({ from }) => from === latest);
      return found ? Math.max(0, found.quantity) : null;
    };
    const finite = (second) => (Number.isFinite(second) ? second : null);
    await service.ingest(
      records.map(({ productId, shipNode, computedAt, spans }) => {
        const sent = spans.map(({ from, to, quantity }) =>
          span(finite(from), finite(to), quantity),
        );
        return nodeEvent(productId, computedAt, 0, { shipNode, ...windows(...sent) });
      }),
    );

    async function readAll(variables) {
      const items = [];
      for (let page = { hasNextPage: true, endCursor: null }; page.hasNextPage; ) {
        const next = await service.query(PAGE, { ...variables, first: 9, after: page.endCursor });
        expect(next.items.length === 9 || !next.pageInfo.hasNextPage).toBe(true);
        items.push(...next.items);
        page = next.pageInfo;
      }
      return items;
    }
    async function check(now) {
      clock.second = now;
      const all = records.map(({ productId, shipNode, ...record }) => {
        const figure = figureOf(record, now);
        const fields = { sellableQuantity: figure ?? 0, inStock: figure > 0, sellableAt: figure };
        return { productId, shipNode, ...fields, known: figure !== null };
      });
      for (const [filter, matches] of [
        [{}, () => true],
        [{ known: false }, ({ known }) => !known],
        [{ inStock: true }, ({ inStock }) => inStock],
        [{ inStock: false }, ({ sellableAt }) => sellableAt === 0],
        [{ maxQuantity: 0.2 }, ({ known, sellableAt }) => known && sellableAt <= 0.2],
      ]) {
        const expected = all.filter(matches);
        expect(expected).not.toEqual([]);
        expect(await readAll({ ...filter, shipNodes })).toEqual(expected);
        const few = productIds.slice(0, 3);
        expect(await readAll({ ...filter, productIds: few })).toEqual(
          expected.filter(({ productId }) => few.includes(productId)),
        );
      }
      expect(await service.query(TOTALS, { productIds })).toEqual(
        productIds.map((productId) => {
          const nodes = all.filter((each) => each.productId === productId);
          return {
            productId,
            sellableQuantity: nodes.reduce((sum, n) => sum + n.sellableQuantity * 10, 0) / 10,
            nodeCount: 5,
            inStockNodeCount: nodes.filter(({ inStock }) => inStock).length,
            unknownNodeCount: nodes.filter(({ known }) => !known).length,
          };
        }),
      );
      const older = all.filter((_, index) => records[index].computedAt < now);
      expect(await retire(service, at(now), { productIds, dryRun: true })).toMatchObject({
        count: older.length,
        inStockCount: older.filter(({ inStock }) => inStock).length,
      });
    }

    for (const now of [0, 2, 4.5, 9]) await check(now);
    await service.sql(AS_REWRITTEN, "B%");
    for (const now of [1, 4, 7]) await check(now);
  });

  test("stock that returns after the clock has sold it out is BACK_IN_STOCK", async () => {
    await service.ingest(untilNoon(id, 1, 8, 0));
    clock.second = NOON;
    expect(await service.quantity(id)).toBe(0);
    const subscription = await service.subscribeLive({ transitions: ["BACK_IN_STOCK"] });
    await service.ingest(nodeEvent(id, NOON, 20));
    expect(await subscription.received(1)).toMatchObject([{ previousSellableQuantity: 8 }]);
    expect(await history()).toEqual([
      [null, 8, "FIRST_IN_STOCK"],
      [8, 20, "BACK_IN_STOCK"],
    ]);
  });

  test.for([
    ["arrived, and is confirmed", 0, 2, 2, "BACK_IN_STOCK"],
    ["arrived, and is gone", 0, 2, 0, "OUT_OF_STOCK"],
    ["ran out, and is confirmed", 8, 0, 0, "OUT_OF_STOCK"],
    ["lapsed, and is confirmed", 7, null, 7, null],
    ["held", 7, 6, 5, null],
  ])("stock that %s", async ([, before, after, next, transition]) => {
    await service.ingest(untilNoon(id, 1, before, after));
    clock.second = NOON;
    await service.ingest(nodeEvent(id, NOON, next));
    expect((await history())[1]).toEqual([before, next, transition]);
  });

  test("a change gives the figure at its commit, and one with none has no transition", async () => {
    clock.second = NOON;
    const live = await service.subscribeLive({ productIds: [id] });
    await service.ingest(untilNoon(id, 1, 0, 2), untilNoon(id, 2, 7, null));
    await service.ingest(untilNoon(id, 3, 9, 0), untilNoon(id, 4, 0, 5));
    const expected = [
      [null, 2, "FIRST_IN_STOCK"],
      [2, "unknown", null],
      [0, 0, null],
      [0, 5, "BACK_IN_STOCK"],
    ];
    await live.received(4);
    expect(live.quantities()).toEqual([2, 0, 0, 5]);
    clock.second = 0;
    expect(await history()).toEqual(expected);
    expect(await history("quantityChanged: false")).toEqual([expected[2]]);
  });

  test("a snapshot and a retirement go by the present", async () => {
    await service.ingest(untilNoon(id, 1, 0, 2));
    clock.second = NOON;
    const subscription = service.subscribe({ productIds: [id], snapshot: true });
    await subscription.received(1);
    expect(await retire(service, at(2), { productIds: [id] })).toMatchObject({ inStockCount: 1 });
    expect(await subscription.received(2)).toMatchObject([
      { availability: { sellableQuantity: 2 } },
      { availability: { sellableQuantity: 0 }, transition: "OUT_OF_STOCK" },
    ]);
  });

  test("a window that its producer has begun covers the present, and not the past", async () => {
    await service.ingest(nodeEvent(id, 130, 0, windows(span(130, null, 5))));
    const { items } = await service.query(`{ nodeAvailability(productIds: ["${id}"]) { items {
      sellableQuantity soon: sellableAt(time: "${at(110)}") past: sellableAt(time: "${at(90)}") } } }`);
    expect(items).toEqual([{ sellableQuantity: 5, soon: 5, past: null }]);
  });

  test("a page is filled past any number of rows that SQL cannot decide", async () => {
    const ids = range(4_500).map((n) => `${id}-${String(n).padStart(4, "0")}`);
    const isOut = (n) => n % 2_200 === 50;
    await service.ingest(
      ids.map((each, n) => nodeEvent(each, 0, +!isOut(n), { shipNode: "MANY" })),
    );
    await service.sql(AS_REWRITTEN, "MANY");
    const page = await service.query(PAGE, { shipNodes: ["MANY"], inStock: false, first: 2 });
    expect(page).toMatchObject({
      items: [{ productId: ids[50] }, { productId: ids[2_250] }],
      pageInfo: { hasNextPage: true },
    });
  });
});
