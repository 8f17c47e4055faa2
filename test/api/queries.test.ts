import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { codeOf } from "../support/client.js";
import { describeBoth } from "../support/databases.js";
import { at, networkEvent, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

// Ids that are prefixes of each other, and that JavaScript and PostgreSQL would order differently.
const PRODUCTS = ["A", "A B", "AB", "a", "\uff21", "😀"];
const PLACES = ["N1", "N10", "N2"];
const METHODS = ["PICK", "SHP"];
const TENANTS = ["", "t"];
const UNKNOWN = range(80).map((n) => `unknown-${n}`);

/** In key order. */
const ROWS = PRODUCTS.flatMap((productId) =>
  PLACES.flatMap((place) =>
    METHODS.flatMap((deliveryMethod) =>
      TENANTS.map((tenantId) => ({ productId, place, deliveryMethod, tenantId })),
    ),
  ),
).map((row, index) => ({ ...row, inStock: index % 3 > 0 }));

const pageQuery = (field, list, place) => `query ($productIds: [String!], $places: [String!],
  $filter: StockFilter, $inStock: Boolean, $first: Int! = 100, $after: String) {
  ${field}(productIds: $productIds, ${list}: $places, filter: $filter, inStock: $inStock, first: $first, after: $after) {
    items { productId ${place} deliveryMethod tenantId inStock } pageInfo { hasNextPage endCursor } } }`;
const NODES = pageQuery("nodeAvailability", "shipNodes", "shipNode");
const NETWORKS = pageQuery("networkAvailability", "distributionGroupIds", "distributionGroupId");

describeBoth("queries", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(
      await newDatabase({ options: "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'" }),
    );
    const events = ROWS.toReversed().flatMap(({ productId, place, inStock, ...data }) => [
      nodeEvent(productId, 0, inStock ? 0.1 : -1, { ...data, shipNode: place }),
      networkEvent(productId, 0, inStock ? 8 : 0, { ...data, distributionGroupId: place }),
    ]);
    await service.ingest(events);
  });

  async function allPages(query, variables) {
    const items = [];
    for (let after, more = true; more; ) {
      const page = await service.query(query, { ...variables, after });
      items.push(...page.items);
      ({ hasNextPage: more, endCursor: after } = page.pageInfo);
      if (more) expect(page.items).toHaveLength(variables.first);
    }
    return items;
  }

  test("any filter and page size gives exactly the matching records, in key order", async () => {
    const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2 });
    // Unknown ids make a list long enough for each way of reading.
    const someOf = (ids) =>
      maybe(
        fc
          .tuple(fc.shuffledSubarray(ids), fc.constantFrom([], UNKNOWN))
          .map((lists) => lists.flat()),
      );
    const requests = fc.record({
      query: fc.constantFrom(NODES, NETWORKS),
      productIds: someOf(PRODUCTS),
      places: someOf(PLACES),
      filter: fc.record({
        deliveryMethods: maybe(fc.subarray(METHODS)),
        tenantId: maybe(fc.constantFrom(...TENANTS)),
      }),
      inStock: maybe(fc.boolean()),
      first: fc.constantFrom(2, 5, 100),
    });
    const property = fc.asyncProperty(requests, async ({ query, ...variables }) => {
      const { productIds, places, filter, inStock } = variables;
      const expected = ROWS.filter(
        (row) =>
          (productIds?.includes(row.productId) ?? true) &&
          (places?.includes(row.place) ?? true) &&
          (filter.deliveryMethods?.includes(row.deliveryMethod) ?? true) &&
          (filter.tenantId ?? row.tenantId) === row.tenantId &&
          (inStock ?? row.inStock) === row.inStock,
      );
      const place = query === NODES ? "shipNode" : "distributionGroupId";
      expect(await allPages(query, variables)).toEqual(
        expected.map(({ place: id, tenantId, ...row }) => ({
          ...row,
          [place]: id,
          tenantId: tenantId || null,
        })),
      );
    });
    await fc.assert(property, { seed: 7, numRuns: 150 });
  });

  test("arguments are normalised as events are", async () => {
    const variables = {
      productIds: [" A ", "A"],
      places: ["N2\n"],
      filter: { deliveryMethods: ["shp"], tenantId: " " },
    };
    expect((await service.query(NODES, variables)).items).toMatchObject([
      { productId: "A", shipNode: "N2" },
    ]);
  });

  test("concurrent look-ups each get their own records", async () => {
    const pages = await Promise.all(
      PRODUCTS.map((id, index) => service.query(NODES, { productIds: [id], first: index + 1 })),
    );
    expect(pages.map(({ items }) => items.map(({ productId }) => productId))).toEqual(
      PRODUCTS.map((id, index) => Array(index + 1).fill(id)),
    );
  });

  test("productIds lists each product once, by prefix and by page", async () => {
    const query = `query ($prefix: String, $first: Int!, $after: String) {
      productIds(prefix: $prefix, first: $first, after: $after) { items pageInfo { hasNextPage endCursor } } }`;
    expect(await allPages(query, { first: 2 })).toEqual(PRODUCTS);
    expect(await allPages(query, { first: 1, prefix: "A" })).toEqual(["A", "A B", "AB"]);
    expect(await allPages(query, { first: 1, prefix: "%" })).toEqual([]);
  });

  test("bad arguments are refused with a code", async () => {
    const networkCursor = (await service.query(NETWORKS, { first: 1 })).pageInfo.endCursor;
    const cases = [
      { first: 0 },
      { after: "junk" },
      { after: "" },
      { after: networkCursor },
      { productIds: ["a\0b"] },
    ];
    for (const variables of cases)
      expect(codeOf(await service.request(NODES, variables))).toBe("BAD_USER_INPUT");
  });
});

describeBoth("derived figures", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });

  test("nodeTotals sums exactly, over nodes and nothing else", async () => {
    await service.ingest(
      nodeEvent("MUG", 1, 0.1, { shipNode: "A" }),
      nodeEvent("MUG", 3, 0.2, { shipNode: "B" }),
      nodeEvent("MUG", 2, -5, { shipNode: "C" }),
      nodeEvent("MUG", 1, 7, { shipNode: "A", deliveryMethod: "PICK" }),
      nodeEvent("MUG", 1, 9, { shipNode: "A", tenantId: "other" }),
      networkEvent("MUG", 9, 100),
    );
    const totals = (args) =>
      service.query(`{ nodeTotals(${args}) {
        deliveryMethod tenantId sellableQuantity nodeCount inStockNodeCount latestComputeTs } }`);
    expect((await totals('productIds: ["MUG", "MUG", "NONE"]')).map(Object.values)).toEqual([
      ["PICK", null, 7, 1, 1, at(1)],
      ["SHP", null, 0.3, 3, 2, at(3)],
      ["SHP", "other", 9, 1, 1, at(1)],
    ]);
    const narrowed =
      'productIds: ["MUG"], shipNodes: ["A", "C"], filter: { deliveryMethods: ["shp"], tenantId: "" }';
    expect((await totals(narrowed)).map(Object.values)).toEqual([["SHP", null, 0.1, 2, 1, at(2)]]);
    expect(await totals("productIds: []")).toEqual([]);
  });

  test("a record goes by the clock, and its windows stay as published", async () => {
    await service.ingest(
      nodeEvent("VASE", 0, 0, {
        currentAvailability: { availableQuantity: 5, toTs: at(10) },
        futureAvailability: [
          { availableQuantity: 7, fulfillmentAllowed: false, fromTs: at(20), toTs: at(30) },
          { availableQuantity: -2, fromTs: at(30) },
        ],
      }),
    );
    const { items } = await service.query(`{ nodeAvailability(productIds: ["VASE"]) { items {
      sellableQuantity now: sellableAt then: sellableAt(time: "${at(9)}") gap: sellableAt(time: "${at(10)}")
      currentAvailability { sellableQuantity } futureAvailability { sellableQuantity } } } }`);
    expect(Object.values(items[0])).toEqual([
      0,
      0,
      5,
      null,
      { sellableQuantity: 5 },
      [{ sellableQuantity: 0 }, { sellableQuantity: 0 }],
    ]);
  });

  test("windowAt includes fromTs, excludes toTs, and takes the later of two", async () => {
    await service.ingest(
      nodeEvent("LAMP", 0, 0, {
        currentAvailability: { availableQuantity: 1, toTs: at(11) },
        futureAvailability: [
          { availableQuantity: 3, fromTs: at(30) },
          { availableQuantity: 2, fromTs: at(10), toTs: at(20) },
        ],
      }),
    );
    const fields = [-999, 9, 10, 20, 30].map(
      (s, n) => `w${n}: windowAt(time: "${at(s)}") { availableQuantity }`,
    );
    const { items } = await service.query(
      `{ nodeAvailability(productIds: ["LAMP"]) { items { ${fields} } } }`,
    );
    expect(Object.values(items[0]).map((window) => window?.availableQuantity)).toEqual([
      1,
      1,
      2,
      undefined,
      3,
    ]);
  });
});

describeBoth("searching for products", (newDatabase) => {
  const IDS = ["BLUE-KETTLE", "Kettle 1.7L (red)", "KETTLE_100%", "MUG-BLUE", "TÉAPOT-ΣΟΦΊΑ"];
  let service;
  beforeAll(async () => {
    const keys = { ADMIN_KEYS: "admin", TENANT_READ_KEYS: "T=bound" };
    service = await startService({ ...(await newDatabase()), ...keys });
    await service.as("admin").ingest(
      IDS.map((id, n) => (n % 2 ? networkEvent : nodeEvent)(id, 5, 1)),
      nodeEvent("MUG-BLUE", 5, 1, { tenantId: "T" }),
      nodeEvent("BLUE-KETTLE", 1, 1, { tenantId: "T" }),
      nodeEvent("OLD-KETTLE", 1, 1),
    );
    await service
      .as("admin")
      .query(
        `mutation { retireAvailability(computedBefore: "${at(2)}", dryRun: false) { count } }`,
      );
  });
  const search = (variables, key = "admin") =>
    service.as(key).query(
      `query ($contains: String, $prefix: String, $first: Int! = 100, $after: String) {
        productIds(contains: $contains, prefix: $prefix, first: $first, after: $after) { items pageInfo { endCursor } } }`,
      variables,
    );

  test.each([
    ["kettle", ["BLUE-KETTLE", "KETTLE_100%", "Kettle 1.7L (red)"]],
    ["  kettle\tBlue ", ["BLUE-KETTLE"]],
    ["téa σοφία", ["TÉAPOT-ΣΟΦΊΑ"]],
    [".", ["Kettle 1.7L (red)"]],
    ["(RED", ["Kettle 1.7L (red)"]],
    ["e_1 %", ["KETTLE_100%"]],
    ["\\ [", []],
    [" ", IDS.toSorted()],
  ])("contains: %j", async (contains, expected) => {
    expect((await search({ contains })).items).toEqual(expected);
  });

  test("it pages, takes a prefix too, and keeps to a caller's tenant", async () => {
    const { pageInfo } = await search({ contains: "blue", first: 1 });
    expect((await search({ contains: "blue", after: pageInfo.endCursor })).items).toEqual([
      "MUG-BLUE",
    ]);
    expect((await search({ contains: "blue", prefix: "B" })).items).toEqual(["BLUE-KETTLE"]);
    expect((await search({ contains: "e" }, "bound")).items).toEqual(["MUG-BLUE"]);
  });
});
