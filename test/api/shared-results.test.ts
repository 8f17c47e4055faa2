import { buildSchema, parse } from "graphql";
import { afterEach, expect, test, vi } from "vitest";
import { SharedResults } from "../../src/api/operations/shared-results.js";

afterEach(() => void vi.useRealTimers());

test("an item's result is shared for a second, and then follows the clock", async () => {
  vi.useFakeTimers({ toFake: ["performance", "Date"], now: 0 });
  const results = new SharedResults((error) => error);
  const args = { schema: buildSchema("type Query { now: Int }"), document: parse("{ now }") };
  const item = { now: () => Date.now() };
  const pushAfter = async (ms) => {
    vi.advanceTimersByTime(ms);
    return JSON.parse(await results.resultOf(item, "key", args)).data.now;
  };
  const pushed = [];
  for (const ms of [0, 999, 1, 500, 60_000]) pushed.push(await pushAfter(ms));
  expect(pushed).toEqual([0, 0, 1_000, 1_000, 61_500]);
});
