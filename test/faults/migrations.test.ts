import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import pg from "pg";
import { beforeAll, describe, expect, test } from "vitest";
import { createLog } from "../../src/base/log.js";
import { destroyConnection } from "../../src/store/connection/pool.js";
import { migrate } from "../../src/store/migrations/migrate.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { connect, embeddedDatabase, sql } from "../support/databases.js";
import { newProduct, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";
import { describeOwnPostgres, startPgBouncer, startPostgres } from "./servers.js";

const INDEX = `-- CreateIndex
CREATE INDEX CONCURRENTLY "test_idx" ON "availability" ("rank");\n`;
const COLUMN = 'ALTER TABLE "availability" ADD COLUMN "test" TEXT;\n';
const VALIDITY =
  "SELECT indisvalid AS valid FROM pg_index WHERE indexrelid = to_regclass('test_idx')";
const HISTORY = "SELECT count(*)::int FROM _prisma_migrations WHERE migration_name LIKE '2999%'";
const MIGRATING = "Migrating the database";

/** The migrations of a later release: this one's, and then `files`. */
function laterRelease(...files) {
  const folder = scratchFolder();
  cpSync("prisma/migrations", folder, { recursive: true });
  for (const [n, file] of files.entries()) {
    mkdirSync(join(folder, `2999010100000${n}_test`));
    writeFileSync(join(folder, `2999010100000${n}_test/migration.sql`), file);
  }
  return folder;
}

/** Migrates as a starting replica does. `done` resolves with its error, if it has one. */
async function startMigrating(connectionString, folder) {
  const client = new pg.Client({ connectionString, pipeline: true }).on("error", () => {});
  await client.connect();
  defer(() => destroyConnection(client));
  const logged = [];
  const log = createLog({ level: "info" }, { write: (line) => logged.push(JSON.parse(line).msg) });
  return { client, logged, done: migrate(client, log, folder).catch((error) => error) };
}

describeOwnPostgres("migrating", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });

  async function newDatabase() {
    const name = newProduct().toLowerCase();
    await sql(postgres.url(), `CREATE DATABASE ${name}`);
    return { name, url: postgres.url(name) };
  }

  /** A replica that is serving, and a transaction that every migration of its records must await. */
  async function inUse() {
    const { name, url } = await newDatabase();
    const service = await startService({ DATABASE_URL: url });
    const blocker = await connect(url);
    defer(() => blocker.end());
    await blocker.query("BEGIN; LOCK availability IN ROW EXCLUSIVE MODE");
    let count = 0;
    const serve = async () => {
      expect(await service.outcomes(nodeEvent("MUG", ++count, count))).toEqual(["ACCEPTED"]);
      expect(await service.quantity("MUG")).toBe(count);
    };
    const builders = (condition = "true") =>
      sql(
        url,
        `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND ${condition}
         AND wait_event_type = 'Lock' AND query LIKE '-- CreateIndex%'`,
      );
    const expectIndexed = async (migrations) => {
      expect(await sql(url, VALIDITY)).toEqual([{ valid: true }]);
      expect(await sql(url, HISTORY)).toEqual([{ count: migrations }]);
      expect(await sql(url, "SELECT FROM pg_locks WHERE locktype = 'advisory'")).toEqual([]);
    };
    return { name, url, serve, builders, expectIndexed, unblock: () => blocker.query("COMMIT") };
  }

  describe.for(["directly", "behind PgBouncer"])("%s", (route) => {
    const testRoute = test.skipIf(route !== "directly" && !process.env.TEST_PGBOUNCER);
    const urlOf = async (name) =>
      (route === "directly" ? postgres : await startPgBouncer(postgres)).url(name);

    testRoute("replicas take turns, and an index outlasts the role's timeouts", async () => {
      const { name, url, serve, builders, expectIndexed, unblock } = await inUse();
      const settings = ["statement_timeout = 1000", "lock_timeout = 1000"];
      for (const setting of [...settings, "default_transaction_isolation = serializable"]) {
        await sql(url, `ALTER ROLE postgres IN DATABASE ${name} SET ${setting}`);
      }
      const [address, folder] = [await urlOf(name), laterRelease(INDEX, COLUMN)];
      const replicas = await Promise.all(range(3).map(() => startMigrating(address, folder)));
      const pastTheTimeouts = "query_start < now() - interval '1.2 s'";
      await expect.poll(() => serve().then(() => builders(pastTheTimeouts))).toHaveLength(1);
      expect(replicas.flatMap(({ logged }) => logged).sort()).toEqual([
        MIGRATING,
        ...range(2).map(() => "Waiting for another replica to migrate the database"),
      ]);

      await unblock();
      let results;
      void Promise.all(replicas.map(({ done }) => done)).then((all) => {
        results = all;
      });
      while (!results) await serve();
      expect(results).toEqual([undefined, undefined, undefined]);
      await expectIndexed(2);
      // The pooler lends each of its sessions in turn.
      for (const { client } of range(4).flatMap(() => replicas)) {
        const { rows } = await client.query("SHOW statement_timeout");
        expect(rows).toEqual([{ statement_timeout: "1s" }]);
      }
    });

    testRoute.for(["ends", "finishes"])("a killed start's build %s on the server", async (fate) => {
      const { name, url, builders, expectIndexed, unblock } = await inUse();
      const [address, folder] = [await urlOf(name), laterRelease(INDEX)];
      const killed = await startMigrating(address, folder);
      await expect.poll(() => builders()).toHaveLength(1);
      const [{ pid }] = await builders();
      destroyConnection(killed.client);
      if (fate === "ends") await sql(url, "SELECT pg_terminate_backend($1, 10000)", [pid]);
      expect((await killed.done).message).toContain("Cannot apply the migration 2999");
      expect(await sql(url, VALIDITY)).toEqual([{ valid: false }]);

      const next = await startMigrating(address, folder);
      await expect.poll(() => next.logged).not.toEqual([]);
      await unblock();
      expect(await next.done).toBeUndefined();
      await expectIndexed(1);
    });

    testRoute("a failed migration names itself, and leaves nothing held or recorded", async () => {
      const { name, url } = await newDatabase();
      const address = await urlOf(name);
      for (const file of [INDEX.replace("rank", "typo"), `${COLUMN} SELECT typo`]) {
        const { message } = await (await startMigrating(address, laterRelease(file))).done;
        expect(message).toMatch(/29990101000000_test: column "typo" does not exist/);
        expect(await sql(url, "SELECT FROM pg_locks WHERE locktype = 'advisory'")).toEqual([]);
      }
      expect(await (await startMigrating(address, laterRelease(COLUMN))).done).toBeUndefined();
    });
  });

  test("a build yields to a client that queues for the lock, as Prisma's CLI does", async () => {
    const { url, builders, expectIndexed, unblock } = await inUse();
    const replica = await startMigrating(url, laterRelease(INDEX));
    await expect.poll(() => builders()).toHaveLength(1);
    const other = sql(url, "SET deadlock_timeout = '1h'; SELECT pg_advisory_xact_lock(72707369)");
    const queued = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
    await expect.poll(() => sql(url, queued)).toHaveLength(1);
    await unblock();
    await other;
    expect(await replica.done).toBeUndefined();
    await expectIndexed(1);
  });

  test("one that waits for a table lets the running replicas' queries pass", async () => {
    const { url, serve, unblock } = await inUse();
    const replica = await startMigrating(url, laterRelease(COLUMN));
    const queued = "SELECT FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND NOT granted";
    await expect.poll(() => sql(url, queued)).toHaveLength(1);
    await serve();
    await unblock();
    expect(await replica.done).toBeUndefined();
    expect(replica.logged).toEqual([MIGRATING, expect.stringContaining("is waiting")]);
    await serve();
  });

  test("a role without CREATE serves a migrated database, and is told of one that is not", async () => {
    const { name, url } = await newDatabase();
    await sql(
      url,
      `CREATE ROLE limited LOGIN;
       ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO limited;
       ALTER DEFAULT PRIVILEGES GRANT USAGE ON SEQUENCES TO limited`,
    );
    const DATABASE_URL = postgres.url(name, "limited");
    const advice = /^Cannot apply the migration \d+_\w+: .* a role that has CREATE/;
    await expect(startService({ DATABASE_URL })).rejects.toThrow(advice);

    await (await startMigrating(url)).done;
    const service = await startService({ DATABASE_URL });
    const response = await service.post("/events", JSON.stringify([nodeEvent("MUG", 1, 1), {}]));
    expect(await response.json()).toMatchObject({ accepted: 1, invalid: 1 });
    for (const file of [INDEX, COLUMN]) {
      const { done } = await startMigrating(DATABASE_URL, laterRelease(file));
      expect((await done).message).toMatch(advice);
    }
  });

  test("the trigger fills the product table, though its writer has a temporary one", async () => {
    const { url } = await newDatabase();
    await (await startMigrating(url)).done;
    await sql(
      url,
      `CREATE TEMPORARY TABLE product (id text, tenant_id text);
       INSERT INTO availability (key, location, rank, sellable_quantity, record)
       VALUES (concat_ws(chr(31), 'NODE', 'MUG'), '', '', 0, '')`,
    );
    expect(await sql(url, "SELECT id FROM product")).toEqual([{ id: "MUG" }]);
  });

  test("what a restore of the first release's backup leaves behind is explained", async () => {
    const { name, url } = await newDatabase();
    const [firstRelease, initial] = [scratchFolder(), "20261225000000_initial"];
    cpSync(join("prisma/migrations", initial), join(firstRelease, initial), { recursive: true });
    await (await startMigrating(url, firstRelease)).done;
    await postgres.tool("pg_dump", "--format=custom", `--file=${name}.dump`, url);
    await (await startMigrating(url)).done;
    await postgres.tool("pg_restore", "-1", "--clean", `--dbname=${url}`, `${name}.dump`);

    const upgrade = async () => (await startMigrating(url)).done;
    const advice = /already exists.* restored over/;
    expect((await upgrade()).message).toMatch(advice);
    await sql(
      url,
      `DROP TABLE discarded_letter, webhook, product, location, data_migration, source_failure, newest_event,
        parent, variant, channel, channel_term, channel_answer`,
    );
    expect((await upgrade()).message).toMatch(advice);
    await sql(url, "DROP FUNCTION add_products, add_locations, event_time, note_newest_events");
    expect(await upgrade()).toBeUndefined();
  });
});

test("the embedded database builds an index, also over an invalid one", async () => {
  const { DATA_DIR } = await embeddedDatabase({ migrated: false });
  const db = await PGlite.create(join(DATA_DIR, "database"));
  defer(() => db.close());
  const host = scratchFolder();
  const server = new PGLiteSocketServer({ db, path: `${host}/.s.PGSQL.5432` });
  await server.start();
  defer(() => server.stop());
  const client = await connect({ host, port: 5432, user: "postgres" });
  defer(() => client.end());
  await migrate(client);

  const duplicates = 'CREATE UNIQUE INDEX CONCURRENTLY "test_idx" ON "log_bound" ("position")';
  await expect(migrate(client, undefined, laterRelease(duplicates))).rejects.toThrow(
    "unique index",
  );
  expect((await client.query(VALIDITY)).rows).toEqual([{ valid: false }]);
  await migrate(client, undefined, laterRelease(INDEX, COLUMN));
  expect((await client.query(VALIDITY)).rows).toEqual([{ valid: true }]);
  expect((await client.query(HISTORY)).rows).toEqual([{ count: 2 }]);
});
