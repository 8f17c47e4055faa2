import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, inject } from "vitest";

const ofFile = [];
let ofTest = null;

/** Runs `cleanup` when the current test ends or, from a beforeAll, when the file does. Last first. */
export function defer(cleanup) {
  (ofTest ?? ofFile).push(cleanup);
}

async function runAll(cleanups) {
  for (const cleanup of cleanups.reverse()) await cleanup();
}

beforeEach(() => {
  ofTest = [];
});
afterEach(() => {
  const cleanups = ofTest;
  ofTest = null;
  return runAll(cleanups);
});
afterAll(() => runAll(ofFile));

/** A new folder, which is removed after the whole run. */
export function scratchFolder() {
  return mkdtempSync(join(inject("scratch"), "folder-"));
}
