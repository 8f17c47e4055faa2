import { expect, test } from "vitest";
import { BurstDetector } from "../../../src/channels/stored/burst.js";
import { range } from "../../support/events.js";

/** The verdicts of the second second, for a log that grows evenly. */
function verdicts(perSecond, everyMs) {
  const bursts = new BurstDetector(200);
  const all = range(2_000 / everyMs).map((look) =>
    bursts.isBurst((look * everyMs * perSecond) / 1000, look * everyMs),
  );
  return [...new Set(all.slice(all.length / 2))];
}

test.each([5, 50, 200, 500])("a burst goes by the log's rate, when looked at every %i ms", (ms) => {
  expect(verdicts(4_000, ms)).toEqual([true]);
  expect(verdicts(2_000, ms)).toEqual([false]);
});

test("a long log or one commit is no burst, and a burst ends once the log is still", () => {
  const bursts = new BurstDetector(200);
  const looks = [
    [1_000_000, 0],
    [1_000_500, 1],
    [1_000_500, 200],
    [1_002_000, 400],
    [1_002_000, 600],
  ];
  expect(looks.map(([position, atMs]) => bursts.isBurst(position, atMs))).toEqual([
    false,
    false,
    false,
    true,
    false,
  ]);
});
