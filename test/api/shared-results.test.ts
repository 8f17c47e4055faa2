import { buildSchema, parse } from "graphql";
import { afterEach, expect, test, vi } from "vitest";
import { RUNS_BEFORE_COMPILING } from "../../src/api/operations/compiled-operations.js";
import { SharedResults } from "../../src/api/operations/shared-results.js";
import { range } from "../support/events.js";

afterEach(() => void vi.useRealTimers());

const schema = buildSchema(`
  type Query { none: Int }
  type Subscription { changed(ids: [String!]!): Item }
  type Item { now(plus: Int! = 0): Int, name: String }`);
let executions = 0;
schema.getSubscriptionType().getFields().changed.resolve = (item) => {
  executions++;
  return item;
};
schema.getType("Item").getFields().now.resolve = (_item, { plus }) => Date.now() + plus;

function subscribe(results, query, variableValues = {}) {
  const args = { schema, document: parse(query), variableValues };
  const resultOf = results.resultsFor({ query }, args);
  return async (item) => JSON.parse(await resultOf(item)).data;
}

test("an item's result is shared for a second, and then follows the clock", async () => {
  vi.useFakeTimers({ toFake: ["performance", "Date"], now: 0 });
  const results = new SharedResults((error) => error);
  const push = subscribe(results, "subscription { changed(ids: []) { now } }");
  const [item, pushed] = [{}, []];
  for (const ms of [0, 999, 1, 500, 60_000]) {
    vi.advanceTimersByTime(ms);
    pushed.push((await push(item)).changed.now);
  }
  expect(pushed).toEqual([0, 0, 1_000, 1_000, 61_500]);
});

test("a result is shared whatever chose the item, but not where the selection's variables differ", async () => {
  vi.useFakeTimers({ toFake: ["performance", "Date"], now: 0 });
  const results = new SharedResults((error) => error);
  const query = `subscription ($ids: [String!]!, $plus: Int! = 1, $named: Boolean! = false) { ...Root }
    fragment Root on Subscription { changed(ids: $ids) { now(plus: $plus) name @include(if: $named) } }`;
  const item = { name: "Mug" };
  const pushed = [];
  executions = 0;
  for (const variables of [{ ids: ["A"] }, { ids: ["A", "B"] }, { plus: 5 }, { named: true }]) {
    pushed.push((await subscribe(results, query, { ids: [], ...variables })(item)).changed);
  }
  expect(pushed).toEqual([{ now: 1 }, { now: 1 }, { now: 5 }, { now: 1, name: "Mug" }]);
  expect(executions).toBe(3);
});

test("a selection gives the same once it has run often enough to be compiled", async () => {
  vi.useFakeTimers({ toFake: ["performance", "Date"], now: 0 });
  const query = `subscription Named($ids: [String!]!, $plus: Int!) {
    changed(ids: $ids) { __typename name now(plus: $plus) } }`;
  const push = subscribe(new SharedResults((error) => error), query, { ids: ["A"], plus: 2 });
  for (const name of range(2 * RUNS_BEFORE_COMPILING).map(String)) {
    expect(await push({ name })).toEqual({ changed: { __typename: "Item", name, now: 2 } });
  }
});
