import { expect, test } from "vitest";
import { futureSteps, pastSteps } from "../../src/browser/board/steps.js";
import { at } from "../support/events.js";

const START = Date.parse(at(0));

function record(...spans) {
  const [currentAvailability, ...futureAvailability] = spans.map(
    ([fromTs, toTs, sellableQuantity]) => ({ fromTs, toTs, sellableQuantity }),
  );
  return { currentAvailability, futureAvailability };
}

function points(steps) {
  return steps.map(({ ms, quantity }) => [(ms - START) / 1000, quantity]);
}

test("the later of two overlapping windows is plotted, and the year 2500 is no end", () => {
  const windows = record([null, at(30), 5], [at(29), "2500-01-01T00:00:00Z", 20]);
  expect(points(futureSteps(windows, START))).toEqual([
    [0, 5],
    [29, 20],
    [30, 20],
    [40, 20],
  ]);
});

test("a time with no window is unknown, and the window before it is drawn to its end", () => {
  expect(points(futureSteps(record([null, at(10), 5], [at(30), null, 0]), START))).toEqual([
    [0, 5],
    [9.999, 5],
    [10, null],
    [30, 0],
    [40, 0],
  ]);
});

test("history has a gap after a retirement, and after the last window ends", () => {
  const figures = [
    { computeTs: at(20), sellableQuantity: 3, known: true },
    { computeTs: at(10), sellableQuantity: 0, retired: true },
    { computeTs: at(0), sellableQuantity: 5, known: true },
    { computeTs: at(-5), sellableQuantity: 0, known: false },
  ];
  expect(points(pastSteps(figures, record([null, at(30), 3]), START + 40_000))).toEqual([
    [-5, null],
    [0, 5],
    [9.999, 5],
    [10, null],
    [20, 3],
    [29.999, 3],
    [30, null],
    [40, null],
  ]);
});
