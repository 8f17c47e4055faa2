import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { sendInBatches } from "../../src/events/batches.js";
import { range } from "../support/events.js";

const EVENTS = range(9_000).map((_, n) => ({ n }));
const writerOf = ({ n }) => n % 2;

/** A batch that starts for writer 0 is slow, so that the other queue overtakes it where it may. */
async function dawdle([first]) {
  for (let turns = writerOf(first) === 0 ? 5 : 1; turns > 0; turns--) await setImmediate();
}

test("a long file's start keeps its whole order, and then each queue keeps its own", async () => {
  const sent = [];
  const send = async ({ events }) => {
    await dawdle(events);
    sent.push(...events);
  };
  await sendInBatches([EVENTS], send, writerOf);

  expect(sent.slice(0, 2_000)).toEqual(EVENTS.slice(0, 2_000));
  expect(sent).not.toEqual(EVENTS);
  for (const writer of [0, 1]) {
    const isOfWriter = (event) => writerOf(event) === writer;
    expect(sent.filter(isOfWriter)).toEqual(EVENTS.filter(isOfWriter));
  }
});

test.each([4_000, 4_001, 8_998, 8_999])(
  "a failure at event %i ends its queue, and is thrown once no batch is in flight",
  async (bad) => {
    const sent = [];
    let inFlight = 0;
    const send = async ({ events }) => {
      inFlight++;
      await dawdle(events);
      inFlight--;
      if (events.includes(EVENTS[bad])) throw new Error("refused");
      sent.push(...events);
    };
    await expect(sendInBatches([EVENTS], send, writerOf)).rejects.toThrow("refused");
    expect(inFlight).toBe(0);
    expect(sent.filter((event) => writerOf(event) === bad % 2 && event.n >= bad)).toEqual([]);
  },
);
