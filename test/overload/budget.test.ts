import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Budget } from "../../src/overload/budget.js";
import { footprintOf } from "../../src/overload/cost.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function idleReservation(budget, bytes, evict) {
  const reservation = budget.reserve();
  reservation.resize(bytes);
  reservation.markIdle(evict);
  return reservation;
}

test("a reservation leaves as much free as it takes, and a refusal changes nothing", () => {
  const budget = new Budget(100);
  const [large, other] = [budget.reserve(), budget.reserve()];
  expect([large.tryGrow(51), large.tryGrow(50)]).toEqual([false, true]);
  expect([other.tryGrow(26), budget.used]).toEqual([false, 50]);
  expect([other.tryGrow(25), budget.used]).toEqual([true, 75]);
  expect(budget.maxReservation(null)).toBe(50);
});

test("a client holds a quarter over all its reservations, and gets back what it releases", () => {
  const budget = new Budget(100);
  const [first, second] = [budget.reserve("a"), budget.reserve("a")];
  expect([first.tryGrow(20), second.tryGrow(6)]).toEqual([true, false]);
  expect(budget.reserve("b").tryGrow(25)).toBe(true);
  first.release();
  expect(second.tryGrow(25)).toBe(true);
});

test("a reservation that is released stays empty", () => {
  const budget = new Budget(100);
  const reservation = budget.reserve();
  reservation.resize(10);
  reservation.release();
  reservation.release();
  reservation.resize(10);
  expect([reservation.tryGrow(10), budget.used]).toEqual([false, 0]);
});

test("idle reservations are evicted after their grace, the longest idle first and only as needed", () => {
  const budget = new Budget(100, 1_000);
  const evicted = [];
  const [renewed, busy] = ["renewed", "busy", "old", "young"].map((name) =>
    idleReservation(budget, 25, () => evicted.push(name)),
  );
  vi.advanceTimersByTime(999);
  expect(budget.fits(1)).toBe(false);
  renewed.markIdle(() => evicted.push("renewed"));
  busy.markBusy();
  vi.advanceTimersByTime(1);
  expect([budget.fits(25), evicted]).toEqual([true, ["old"]]);
  expect([budget.fits(75), evicted, budget.used]).toEqual([false, ["old", "young"], 50]);
});

test("past the ceiling there is no grace", () => {
  const budget = new Budget(100, 1_000, 200);
  const evict = vi.fn();
  idleReservation(budget, 100, evict);
  idleReservation(budget, 100, evict);
  expect(evict).not.toHaveBeenCalled();
  budget.reserve().resize(1);
  expect([evict.mock.calls.length, budget.used]).toEqual([1, 101]);
});

test("a wait for memory ends with a release, or with its signal", async () => {
  const budget = new Budget(100);
  const reservation = budget.reserve();
  reservation.resize(100);
  const leaving = new AbortController();
  const [left, stayed] = [leaving, new AbortController()].map(({ signal }) =>
    budget.waitUntilFits(1, signal),
  );
  leaving.abort(new Error("left"));
  await expect(left).rejects.toThrow("left");
  reservation.release();
  await expect(stayed).resolves.toBeUndefined();
});

test("the count is the sum of the reservations, and asking never passes the capacity", () => {
  const step = fc.tuple(fc.nat(4), fc.constantFrom("ask", "idle", "release"), fc.nat(70));
  const property = fc.property(fc.array(step, { minLength: 20 }), (steps) => {
    const budget = new Budget(100);
    const reservations = [null, null, "a", "a", "b"].map((client) => budget.reserve(client));
    for (const [index, action, bytes] of steps) {
      if (action === "ask") reservations[index].tryGrow(bytes);
      else if (action === "idle") reservations[index].markIdle(() => {});
      else reservations[index].release();
      expect(budget.used).toBe(
        reservations.reduce((sum, reservation) => sum + reservation.bytes, 0),
      );
      expect(budget.used).toBeLessThanOrEqual(100);
    }
  });
  fc.assert(property, { seed: 11 });
});

test("a footprint counts objects as well as text, and does not overflow the stack", () => {
  expect(footprintOf(Array(1000).fill({}))).toBeGreaterThan(20 * 3000);
  expect(footprintOf(JSON.parse("[".repeat(50_000) + "]".repeat(50_000)))).toBe(Infinity);
});

test("what is shared is counted once, until its last use ends", () => {
  const [budget, document] = [new Budget(100), { bytes: 40 }];
  const [first, second] = [budget.share(document, null), budget.share(document, null)];
  expect(() => budget.share({ bytes: 40 }, null)).toThrow("safe to retry");
  first();
  expect(budget.used).toBe(40);
  second();
  expect(budget.used).toBe(0);
});
