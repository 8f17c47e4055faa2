import fc from "fast-check";
import { beforeAll, expect, test, vi } from "vitest";
import {
  CompiledOperations,
  RUNS_BEFORE_COMPILING,
} from "../../src/api/operations/compiled-operations.js";
import { CHANGE_FIELDS, INGEST } from "../support/client.js";
import { embeddedDatabase } from "../support/databases.js";
import { at, FULL_EVENT, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const executions = vi.spyOn(CompiledOperations.prototype, "execute");
let service;
let documents = 0;
beforeAll(async () => {
  service = await startService(await embeddedDatabase());
  await service.ingest(
    FULL_EVENT,
    range(400).map((n) => nodeEvent("A", 1, n / 4, { shipNode: `N${n}` })),
  );
});

async function send(path, query, variables) {
  executions.mockClear();
  const response = await service.post(path, JSON.stringify({ query, variables }));
  const wasCompiled = Boolean(await executions.mock.results[0]?.value);
  return { reply: { status: response.status, text: await response.text() }, wasCompiled };
}

/** A comment at the end makes it a document that has never run, with the same locations. */
const asNew = (query) => `${query} # ${documents++}`;

async function repeat(path, query, variables) {
  for (const _ of range(RUNS_BEFORE_COMPILING)) await send(path, query, variables);
}

const junk = fc.constantFrom(
  null,
  7,
  1.5,
  2 ** 31,
  "",
  "a\u0000",
  true,
  [],
  [null],
  {},
  { other: 1 },
);
const mostly = (...values) =>
  fc.oneof({ arbitrary: fc.constantFrom(undefined, ...values), weight: 9 }, junk);
const WINDOW =
  "{ fromTs toTs availableQuantity sellableQuantity fulfillmentAllowed thresholdLevel }";
const LINES = mostly(
  [{ productId: "A" }],
  [
    { productId: "A", quantity: 2 },
    { productId: "B", quantity: 0 },
  ],
);

test.each([
  [
    "/graphql",
    `query ($ids: [String!], $first: Int! = 2, $filter: StockFilter, $time: Timestamp, $after: String) {
      nodeAvailability(productIds: $ids, first: $first, filter: $filter, after: $after) {
        __typename items { ...Record sellableAt(time: $time) ... on Availability { id scope } } pageInfo { endCursor } }
      productIds(prefix: "TW") { items } }
    fragment Record on Availability { id productId shipNode tenantId computeTs eventTime inStock itemAttributes
      currentAvailability ${WINDOW} futureAvailability ${WINDOW} windowAt(time: "${at(0)}") { toTs } }`,
    {
      ids: mostly(["A"], "TWEED-GRÜN", ["B", "TWEED-GRÜN"]),
      first: mostly(1, 0, 300, 1001),
      filter: mostly({ deliveryMethods: "pick" }, { tenantId: null }),
      time: mostly(at(5), "yesterday"),
      after: mostly(undefined, "junk"),
    },
  ],
  [
    "/graphql",
    `query ($scope: Scope, $transitions: [Transition!], $after: String) {
      changes(scope: $scope, transitions: $transitions, after: $after, first: 3) { items { ${CHANGE_FIELDS} } } }`,
    {
      scope: mostly("NODE", "node"),
      transitions: mostly("FIRST_IN_STOCK", []),
      after: mostly("9-000000000000"),
    },
  ],
  [
    "/graphql",
    INGEST,
    { events: mostly([FULL_EVENT, nodeEvent("A", 0, 1, { shipNode: "N1" })], [{}]) },
  ],
  [
    "/graphql",
    "mutation ($event: AvailabilityEventInput!) { ingestEvent(event: $event) { outcome reason } }",
    {
      event: mostly(FULL_EVENT, { ...FULL_EVENT, type: "other" }, { ...FULL_EVENT, time: "noon" }),
    },
  ],
  [
    "/storefront/default",
    `query ($ids: [String!]! = ["A"], $lines: [BasketStockInput!]! = [], $store: String) {
      productStock(productIds: $ids, storeId: $store) { id level quantity availableFrom }
      basketStock(lines: $lines) { available lines { productId quantity status } } }`,
    { ids: mostly(["A", "B"], range(251).map(String)), lines: LINES, store: mostly("N1") },
  ],
])(
  "on %s, a compiled operation answers as graphql-js does (%#)",
  async (path, query, variables) => {
    await repeat(path, query, {});
    let compiledRuns = 0;
    const property = fc.asyncProperty(fc.record(variables), async (values) => {
      const [repeated, fresh] = [
        await send(path, query, values),
        await send(path, asNew(query), values),
      ];
      expect(fresh.wasCompiled).toBe(false);
      expect(repeated.reply).toEqual(fresh.reply);
      compiledRuns += Number(repeated.wasCompiled);
    });
    await fc.assert(property, { seed: 15, numRuns: 40 });
    expect(compiledRuns).toBeGreaterThan(10);
  },
);

test.each([
  '{ productIds(prefix: "\\"}); throw 1; //") { items } }',
  "{ __proto__: productIds { items } }",
  "query ($constructor: String) { productIds(prefix: $constructor) { items } }",
  "{ productIds { items @skip(if: true) } }",
  "mutation { discardDeadLetters(ids: []) replayDeadLetters(ids: []) { accepted } }",
])("%s is never compiled", async (query) => {
  await repeat("/graphql", query, {});
  expect(await send("/graphql", query, {})).toMatchObject({
    reply: { status: 200 },
    wasCompiled: false,
  });
});
