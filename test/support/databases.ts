import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, inject, test } from "vitest";
import { defer, scratchFolder } from "./cleanup.js";
import { createDatabase } from "./postgres.js";

export { connect, sql } from "./postgres.js";

const SERVER_URL = process.env.TEST_DATABASE_URL;

export const describePostgres = describe.skipIf(!SERVER_URL);
export const testPostgres = test.skipIf(!SERVER_URL);

/** Runs a suite on the embedded database, and on PostgreSQL too where there is a server. */
export function describeBoth(name, suite) {
  describe(`${name} (embedded)`, () => suite(embeddedDatabase));
  describePostgres(`${name} (PostgreSQL)`, () => suite(postgresDatabase));
}

/**
 * The settings for a new embedded database. Migrated ones are copies of one template, and so share
 * the cursor of their empty logs.
 */
export async function embeddedDatabase({ migrated = true } = {}) {
  const DATA_DIR = scratchFolder();
  const folder = join(DATA_DIR, "database");
  const template = join(inject("scratch"), migrated ? "migrated" : "empty", "database");
  cpSync(template, folder, { recursive: true });
  // Before the system has spent time on writing it out.
  defer(() => rmSync(folder, { recursive: true, force: true }));
  return { DATA_DIR };
}

/** The same on the test server. `options` are those of CREATE DATABASE, for one that is not migrated. */
export async function postgresDatabase({ options = "", migrated = !options } = {}) {
  const template = migrated ? `TEMPLATE ${inject("postgresTemplate")}` : options;
  const { url, drop } = await createDatabase(SERVER_URL, template);
  defer(drop);
  return { DATABASE_URL: url };
}
