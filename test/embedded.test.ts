import { expect, test } from "vitest";
import { openEmbedded } from "../src/store/embedded.js";
import { readHead } from "../src/store/read-head.js";
import { sql } from "../src/store/sql.js";
import { defer } from "./support/cleanup.js";
import { embeddedDatabase } from "./support/databases.js";

async function open() {
  const store = await openEmbedded((await embeddedDatabase()).DATA_DIR);
  defer(store.close);
  return store;
}

test("a failed statement leaves the one connection and its prepared statements usable", async () => {
  const { queries } = await open();
  const head = await readHead(queries);
  await expect(queries.query(sql`SELECT 1 / ${0}::int`)).rejects.toThrow("division by zero");
  expect(await readHead(queries)).toEqual(head);
});

test("it vacuums and gathers statistics once the log has grown, and not before", async () => {
  const { queries, maintain } = await open();
  const estimate = async () =>
    (await queries.query(sql`SELECT reltuples FROM pg_class WHERE relname = 'log_bound'`))[0]
      .reltuples;
  await maintain();
  expect(await estimate()).toBe(-1);
  await queries.query(sql`UPDATE log_bound SET position = 10000`);
  await maintain();
  expect(await estimate()).toBe(2);
});
