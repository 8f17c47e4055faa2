import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openEmbedded } from "../../src/store/connection/embedded.js";
import { queryWithTickets } from "../../src/store/connection/long-parameters.js";
import { pruneChanges } from "../../src/store/log/prune-changes.js";
import { readHead } from "../../src/store/log/read-changes.js";
import { sql } from "../../src/store/sql.js";
import { defer } from "../support/cleanup.js";
import { embeddedDatabase } from "../support/databases.js";

async function open(folder = undefined) {
  const store = await openEmbedded(folder ?? (await embeddedDatabase()).DATA_DIR);
  defer(store.close);
  return store;
}

test("a failed statement leaves the one connection and its prepared statements usable", async () => {
  const { queries } = await open();
  const head = await readHead(queries);
  await expect(queries.query(sql`SELECT 1 / ${0}::int`)).rejects.toThrow("division by zero");
  expect(await readHead(queries)).toEqual(head);
});

test("concurrent transactions each get their own long parameters, as they were given", async () => {
  const { writes } = await open();
  const echo = (text) =>
    writes.transaction((transaction) =>
      queryWithTickets(
        transaction,
        sql`SELECT ${text}::text AS first, ${"short"}::text AS short, ${7}::int AS number,
          ${`${text}!`}::text AS second`,
      ),
    );
  const texts = ["", "a".repeat(255), `"\\\n\x1f$1é😀`.repeat(10_000), "b".repeat(1_000)];
  expect(await Promise.all(texts.map(echo))).toEqual(
    texts.map((text) => [{ first: text, short: "short", number: 7, second: `${text}!` }]),
  );
});

test("it vacuums and gathers statistics once the write-ahead log has grown, and not before", async () => {
  const { queries, maintain } = await open();
  const estimate = async () =>
    (await queries.query(sql`SELECT reltuples FROM pg_class WHERE relname = 'log_bound'`))[0]
      .reltuples;
  await maintain();
  expect(await estimate()).toBe(-1);
  // With no change to any record, as when every event is stale or invalid.
  await queries.query(sql`SELECT pg_logical_emit_message(true, 'x', repeat('x', 17000000))::text`);
  await maintain();
  expect(await estimate()).toBe(2);
});

test.each(["at once", "after a restart"])(
  "pruned space is freed with no further write, %s",
  async (when) => {
    const { DATA_DIR } = await embeddedDatabase();
    const megabytes = () =>
      readdirSync(DATA_DIR, { recursive: true }).reduce(
        (sum, path) => sum + statSync(join(DATA_DIR, path)).size / 2 ** 20,
        0,
      );
    let store = await open(DATA_DIR);
    const empty = megabytes();
    await store.queries.query(sql`INSERT INTO change (position, token, key, product_id, record, committed_at)
    SELECT n, 'token', 'key', 'MUG', repeat('x', 1500), now() - (n <= 14900)::int * interval '9 days'
    FROM generate_series(1, 15000) AS n`);
    await store.queries.query(sql`INSERT INTO dead_letter (cause, fingerprint, origin, reason, body, received_at)
    SELECT '', n, 'webhook', 'reason', repeat('x', 1500)::bytea, now() FROM generate_series(1, 5000) AS n`);
    await store.queries.query(sql`UPDATE log_bound SET position = 15000 WHERE name = 'head'`);
    await store.maintain();
    expect(megabytes()).toBeGreaterThan(empty + 25);

    while (await pruneChanges(store.background, 86_400_000));
    await store.queries.query(sql`DELETE FROM dead_letter`);
    if (when !== "at once") store = await store.close().then(() => open(DATA_DIR));
    await store.maintain();
    expect(megabytes()).toBeLessThan(empty + 3);
    expect(await store.queries.query(sql`SELECT count(*)::int FROM change`)).toEqual([
      { count: 100 },
    ]);
  },
);
