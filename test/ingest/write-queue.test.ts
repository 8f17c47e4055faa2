import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ServiceError } from "../../src/base/errors.js";
import { MiB } from "../../src/base/limits.js";
import { WriteQueue } from "../../src/ingest/write-queue.js";
import { range } from "../support/events.js";

const UNAVAILABLE = { code: "UNAVAILABLE" };

/** A queue whose transactions end when the test says. Each decision is its candidate. */
function newQueue(writers = 1) {
  const transactions = [];
  const commit = ({ candidates }) =>
    new Promise((resolve, fail) => {
      transactions.push({ candidates, fail, commit: () => resolve(candidates) });
    });
  const queue = new WriteQueue(commit, writers);
  return {
    queue,
    transactions,
    submit: (candidates, bytes = 0) => queue.submit({ candidates, deadLetters: [] }, bytes),
    async transaction(index) {
      await expect.poll(() => transactions[index], { interval: 1 }).toBeDefined();
      return transactions[index];
    },
  };
}

test("concurrent requests share a transaction, and each gets its own decisions after it", async () => {
  const { queue, submit, transaction } = newQueue();
  const requests = Promise.all([submit([1, 2]), submit([]), submit([3])]);
  const shared = await transaction(0);
  expect([shared.candidates, queue.length]).toEqual([[1, 2, 3], 3]);
  shared.commit();
  expect([await requests, queue.length]).toEqual([[[1, 2], [], [3]], 0]);
});

test.each([
  ["events", 600, 0],
  ["bytes", 1, 3 * MiB],
])("a transaction is full by its %s, and splits no request", async (_what, events, bytes) => {
  const { submit, transaction } = newQueue();
  for (const _ of range(3)) submit(range(events), bytes);
  const first = await transaction(0);
  first.commit();
  const sizes = [first, await transaction(1)].map(({ candidates }) => candidates.length);
  expect(sizes).toEqual([2 * events, events]);
});

test.each([
  ["50,000 events", 50_000, 0],
  ["64 MiB", 1, 64 * MiB],
])("it holds %s, refuses more, and has room after the commit", async (_what, events, bytes) => {
  const { queue, submit, transaction } = newQueue();
  const filling = submit(range(events), bytes);
  await expect(submit([1], 1)).rejects.toMatchObject(UNAVAILABLE);
  expect(queue.length).toBe(events);
  (await transaction(0)).commit();
  await filling;
  const next = submit([1], 1);
  (await transaction(1)).commit();
  expect(await next).toEqual([1]);
});

test("only the request that the database refuses fails", async () => {
  const { queue, submit, transaction } = newQueue();
  const results = Promise.allSettled([submit(["bad"]), submit(["good"])]);
  const refusal = new Error("refused");
  (await transaction(0)).fail(refusal);
  (await transaction(1)).fail(refusal);
  (await transaction(2)).commit();
  expect(await results).toMatchObject([{ reason: refusal }, { value: ["good"] }]);
  expect(queue.length).toBe(0);
});

test("an outage fails all of a transaction's requests, with no second try", async () => {
  const { queue, submit, transaction, transactions } = newQueue();
  const results = Promise.allSettled([submit([1]), submit([2])]);
  (await transaction(0)).fail(new ServiceError("UNAVAILABLE", "away"));
  expect(await results).toMatchObject([{ reason: UNAVAILABLE }, { reason: UNAVAILABLE }]);
  expect([transactions.length, queue.length]).toEqual([1, 0]);
});

test.each([
  ["two ordinary requests are written at once", 1_000, MiB, 2],
  ["a few events wait for the transaction in flight", 1, 0, 1],
])("with two writers, %s", async (_what, events, bytes, atOnce) => {
  const { submit, transaction, transactions } = newQueue(2);
  submit(range(events), bytes);
  const first = await transaction(0);
  const second = submit(range(events), bytes);
  for (const _ of range(5)) await setImmediate();
  expect(transactions).toHaveLength(atOnce);
  first.commit();
  (await transaction(1)).commit();
  expect(await second).toHaveLength(events);
});

test("closing finishes what was submitted, and refuses the rest", async () => {
  const { queue, submit, transaction } = newQueue();
  const order = [];
  const submitted = submit([1]);
  const closed = queue.close().then(() => order.push("closed"));
  await expect(submit([2])).rejects.toMatchObject(UNAVAILABLE);
  const last = await transaction(0);
  order.push("committed");
  last.commit();
  await closed;
  expect([await submitted, order]).toEqual([[1], ["committed", "closed"]]);
});
