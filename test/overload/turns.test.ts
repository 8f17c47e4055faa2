import { setImmediate as nextIteration } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { TimedOut } from "../../src/base/errors.js";
import { Cohorts } from "../../src/overload/cohorts.js";
import { FairQueue } from "../../src/overload/fair-queue.js";
import { TimeSlices } from "../../src/overload/scheduler.js";
import { Semaphore } from "../../src/overload/semaphore.js";
import { range } from "../support/events.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance", "setTimeout", "clearTimeout"] }));
afterEach(() => void vi.useRealTimers());

describe("a semaphore", () => {
  test("gives its places out in order, and a newcomer does not jump the queue", async () => {
    const semaphore = new Semaphore(2, 1_000);
    const releases = new Map();
    const enter = (name) => semaphore.acquire().then((release) => releases.set(name, release));
    for (const name of "abcd") enter(name);
    await nextIteration();
    expect([...releases.keys()].join("")).toBe("ab");
    releases.get("b")();
    enter("e");
    await nextIteration();
    expect([...releases.keys()].join("")).toBe("abc");
  });

  test("refuses a wait that is too long, and loses no place by it", async () => {
    const semaphore = new Semaphore(1, 1_000);
    const release = await semaphore.acquire();
    const late = semaphore.acquire();
    vi.advanceTimersByTime(1_000);
    await expect(late).rejects.toBeInstanceOf(TimedOut);
    release();
    expect(await semaphore.run(async () => "next")).toBe("next");
  });

  test("gives several permits at once, and a small request does not overtake a large one", async () => {
    const semaphore = new Semaphore(10, 1_000);
    const entered = [];
    const release = await semaphore.acquire(6);
    const large = semaphore.acquire(99).catch(() => entered.push("large gave up"));
    vi.advanceTimersByTime(500);
    semaphore.acquire(4).then(() => entered.push("small"));
    await nextIteration();
    expect(entered).toEqual([]);
    vi.advanceTimersByTime(500);
    await large;
    await nextIteration();
    expect(entered.sort()).toEqual(["large gave up", "small"]);
    release();
    await semaphore.acquire(6);
  });

  test("gets its place back from work that fails", async () => {
    const semaphore = new Semaphore(1, 1_000);
    const failing = semaphore.run(() => Promise.reject(new Error("failed")));
    const next = semaphore.run(async () => "next");
    await expect(failing).rejects.toThrow("failed");
    expect(await next).toBe("next");
  });
});

test("a fair queue serves clients in turn, and an item once, for whoever is first", () => {
  const queue = new FairQueue();
  for (const n of range(6)) queue.add(`a${n}`, "a");
  for (const item of ["a5", "b0", "b1"]) queue.add(item, "b");
  for (const n of range(4)) queue.add(`k${n}`, null);
  queue.delete("a1");
  expect(range(5).map(() => queue.take(3, 2).join(" "))).toEqual([
    "a0 a2 a5",
    "k0 k1 k2",
    "a3 a4 b0",
    "k3 b1",
    "",
  ]);
  expect(queue.size).toBe(0);
});

describe("time slices", () => {
  /** Queues jobs of 4 ms, and lists those that ran in each iteration of the event loop. */
  async function iterationsOf(slices, jobs, eachIteration = () => {}) {
    const ran = [];
    for (const job of range(jobs)) {
      slices.turn().then(async () => {
        // A turn lasts through its microtasks.
        await null;
        vi.advanceTimersByTime(4);
        ran.push(job);
      });
    }
    const iterations = [];
    while (iterations.flat().length < jobs) {
      await new Promise((resolve) => setImmediate(() => resolve(iterations.push(ran.splice(0)))));
      eachIteration();
    }
    return iterations;
  }

  test("run work in order, and no more than a slice of it between two polls for I/O", async () => {
    const iterations = await iterationsOf(new TimeSlices(10), 30);
    expect(iterations.flat()).toEqual(range(30));
    // The observer may come just before one slice's start and just after the next one's.
    expect(Math.max(...iterations.map(({ length }) => length))).toBeLessThanOrEqual(6);
    expect(iterations.length).toBeGreaterThanOrEqual(9);
  });

  test("tell work when its slice is over, and begin another in the next iteration", async () => {
    const slices = new TimeSlices(10);
    expect(slices.hasTime).toBe(true);
    vi.advanceTimersByTime(10);
    expect(slices.hasTime).toBe(false);
    await slices.turn();
    expect(slices.hasTime).toBe(true);
  });

  test.each([
    { otherWorkMs: 0, sliceMs: 1 },
    { otherWorkMs: 6, sliceMs: 6 },
    { otherWorkMs: 50, sliceMs: 10 },
  ])("last $sliceMs ms after $otherWorkMs ms of other work", async ({ otherWorkMs, sliceMs }) => {
    const slices = new TimeSlices(10, 1);
    await slices.turn();
    await nextIteration();
    vi.advanceTimersByTime(otherWorkMs);
    let lasted = 0;
    for (; slices.hasTime; lasted++) vi.advanceTimersByTime(1);
    expect(lasted).toBe(sliceMs);
  });

  test("stand back for new connections, but not for ever", async () => {
    const slices = new TimeSlices(10);
    slices.interrupt();
    const iterations = await iterationsOf(slices, 1, () => {
      vi.advanceTimersByTime(10);
      slices.interrupt();
    });
    expect(iterations.length).toBeGreaterThan(1);
    expect(iterations.at(-1)).toEqual([0]);
  });
});

test("a full cohort starts at once and in step, and the rest when the poll ends", async () => {
  const cohorts = new Cohorts(2);
  const stages = [];
  const arrive = async (name) => {
    await cohorts.join();
    stages.push(`parse ${name}`);
    await null;
    stages.push(`execute ${name}`);
  };
  // Each in a callback of its own, as requests are, and all in one iteration of the event loop.
  const arrivals = [..."abc"].map((name) => nextIteration().then(() => arrive(name)));
  await nextIteration();
  expect(stages).toEqual(["parse a", "parse b", "execute a", "execute b"]);
  await Promise.all(arrivals);
  expect(stages.slice(4)).toEqual(["parse c", "execute c"]);
});
