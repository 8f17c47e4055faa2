import { expect, test } from "vitest";
import { formatDuration } from "../../src/browser/board/format.js";
import { closed, futureSteps, pastSteps } from "../../src/browser/board/steps.js";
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

function figure(second, spans, more = {}) {
  return { ...record(...spans), computeTs: at(second), acceptedAt: at(second), ...more };
}

test("history has a gap after a retirement, and where no window covers the time", () => {
  const figures = [
    figure(20, [[null, at(30), 3]]),
    figure(10, [[null, null, 0]], { retired: true }),
    figure(-5, [[at(0), null, 5]]),
  ];
  expect(points(closed(pastSteps(figures), START + 40_000))).toEqual([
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

test("an event from a clock that runs ahead holds from its acceptance", () => {
  const early = figure(60, [[at(60), null, 25]], { acceptedAt: at(10) });
  expect(points(pastSteps([early, figure(0, [[null, null, 0]])]))).toEqual([
    [0, 0],
    [10, 25],
  ]);
});

test.each([
  [119 / 3600, "119 s"],
  [1.98, "119 min"],
  [2.9, "3 h"],
  [47, "47 h"],
  [71, "3 d"],
])("%d hours read as %s", (hours, text) => {
  expect(formatDuration(Math.round(hours * 3_600_000))).toBe(text);
});
