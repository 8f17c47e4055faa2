import { randomBytes } from "node:crypto";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { describe, inject } from "vitest";
import { defer, scratchFolder } from "./cleanup.js";

const SERVER_URL = process.env.TEST_DATABASE_URL;

export const describePostgres = describe.skipIf(!SERVER_URL);

/** Runs a suite on the embedded database, and on PostgreSQL too where there is a server. */
export function describeBoth(name, suite) {
  describe(`${name} (embedded)`, () => suite(embeddedDatabase));
  describePostgres(`${name} (PostgreSQL)`, () => suite(postgresDatabase));
}

/** The settings for a new embedded database. */
export async function embeddedDatabase() {
  const DATA_DIR = scratchFolder();
  await cp(join(inject("scratch"), "template"), join(DATA_DIR, "database"), { recursive: true });
  return { DATA_DIR };
}

/** The settings for a new database on the test server. */
export async function postgresDatabase(options = "") {
  const name = `freshstock_${randomBytes(6).toString("hex")}`;
  await sql(SERVER_URL, `CREATE DATABASE ${name} ${options}`);
  defer(() => sql(SERVER_URL, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`));
  const url = new URL(SERVER_URL);
  url.pathname = name;
  return { DATABASE_URL: url.href };
}

export async function connect(url) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client;
}

export async function sql(url, text, values = undefined) {
  const client = await connect(url);
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
