import { expect, test } from "vitest";
import { repeat } from "../../src/base/loops.js";

test("repeat counts failures in a row, and is silent about one that a stop causes", async () => {
  const stopping = new AbortController();
  const outcomes = ["a", "b", null, "c", "stopped"];
  const reported = [];
  const step = async () => {
    const outcome = outcomes.shift();
    if (outcomes.length === 0) stopping.abort();
    if (outcome) throw new Error(outcome);
    return 0;
  };
  await repeat(stopping.signal, step, ({ message }, failures) => {
    reported.push(`${message} ${failures}`);
    return 0;
  });
  expect(reported).toEqual(["a 1", "b 2", "c 1"]);
});
