import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ByteBudget } from "../../src/overload/byte-budget.js";
import { footprintOf } from "../../src/overload/footprint.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function idleHold(budget, bytes, evict) {
  const hold = budget.hold();
  hold.resize(bytes);
  hold.markIdle(evict);
  return hold;
}

test("a hold leaves as much room as it takes, and a refusal changes nothing", () => {
  const budget = new ByteBudget(100);
  const [large, other] = [budget.hold(), budget.hold()];
  expect([large.tryResize(51), large.tryResize(50)]).toEqual([false, true]);
  expect([other.tryResize(26), budget.used]).toEqual([false, 50]);
  expect([other.tryResize(25), budget.used]).toEqual([true, 75]);
  expect(budget.largestHold(null)).toBe(50);
});

test("a client holds a quarter over all its holds, and gets back what it releases", () => {
  const budget = new ByteBudget(100);
  const [first, second] = [budget.hold("a"), budget.hold("a")];
  expect([first.tryResize(20), second.tryResize(6)]).toEqual([true, false]);
  expect(budget.hold("b").tryResize(25)).toBe(true);
  first.release();
  expect(second.tryResize(25)).toBe(true);
});

test("a hold that is released stays empty", () => {
  const budget = new ByteBudget(100);
  const hold = budget.hold();
  hold.resize(10);
  hold.release();
  hold.release();
  hold.resize(10);
  expect([hold.tryResize(10), budget.used]).toEqual([false, 0]);
});

test("idle holds are evicted after their grace, the longest idle first and only as needed", () => {
  const budget = new ByteBudget(100, 1_000);
  const evicted = [];
  const [renewed, busy] = ["renewed", "busy", "old", "young"].map((name) =>
    idleHold(budget, 25, () => evicted.push(name)),
  );
  vi.advanceTimersByTime(999);
  expect(budget.hasRoom(1)).toBe(false);
  renewed.markIdle(() => evicted.push("renewed"));
  busy.markBusy();
  vi.advanceTimersByTime(1);
  expect([budget.hasRoom(25), evicted]).toEqual([true, ["old"]]);
  expect([budget.hasRoom(75), evicted, budget.used]).toEqual([false, ["old", "young"], 50]);
});

test("past the ceiling there is no grace", () => {
  const budget = new ByteBudget(100, 1_000, 200);
  const evict = vi.fn();
  idleHold(budget, 100, evict);
  idleHold(budget, 100, evict);
  expect(evict).not.toHaveBeenCalled();
  budget.hold().resize(1);
  expect([evict.mock.calls.length, budget.used]).toEqual([1, 101]);
});

test("a wait for room ends with a release, or with its signal", async () => {
  const budget = new ByteBudget(100);
  const hold = budget.hold();
  hold.resize(100);
  const leaving = new AbortController();
  const [left, stayed] = [leaving, new AbortController()].map(({ signal }) =>
    budget.waitForRoom(1, signal),
  );
  leaving.abort(new Error("left"));
  await expect(left).rejects.toThrow("left");
  hold.release();
  await expect(stayed).resolves.toBeUndefined();
});

test("the count is the sum of the holds, and asking never passes the capacity", () => {
  const step = fc.tuple(fc.nat(4), fc.constantFrom("ask", "idle", "release"), fc.nat(70));
  const property = fc.property(fc.array(step, { minLength: 20 }), (steps) => {
    const budget = new ByteBudget(100);
    const holds = [null, null, "a", "a", "b"].map((client) => budget.hold(client));
    for (const [index, action, bytes] of steps) {
      if (action === "ask") holds[index].tryResize(bytes);
      else if (action === "idle") holds[index].markIdle(() => {});
      else holds[index].release();
      expect(budget.used).toBe(holds.reduce((sum, hold) => sum + hold.bytes, 0));
      expect(budget.used).toBeLessThanOrEqual(100);
    }
  });
  fc.assert(property, { seed: 11 });
});

test("a footprint counts objects as well as text, and does not overflow the stack", () => {
  expect(footprintOf(Array(1000).fill({}))).toBeGreaterThan(20 * 3000);
  expect(footprintOf(JSON.parse("[".repeat(50_000) + "]".repeat(50_000)))).toBe(Infinity);
});
