import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";

/** The cleanups of the current file, and then those of the current test. */
const scopes = [];

/** Runs `cleanup` when the current test ends or, from a beforeAll, when the file does. Last first. */
export function defer(cleanup) {
  scopes.at(-1).push(cleanup);
}

export function openScope() {
  scopes.push([]);
}

/** Runs every cleanup even if one fails, since whatever is left running would meet the next file. */
export async function closeScope() {
  const errors = [];
  for (const cleanup of scopes.pop().reverse()) {
    try {
      await cleanup();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/** A new folder, which is removed after the whole run. */
export function scratchFolder() {
  return mkdtempSync(join(inject("scratch"), "folder-"));
}
