import { Socket } from "node:net";
import { expect, test } from "vitest";
import { messageOf } from "../../src/base/errors.js";
import { createLog } from "../../src/base/log.js";
import { Database } from "../../src/store/connection/database.js";
import { createPool } from "../../src/store/connection/pool.js";
import { readHead } from "../../src/store/log/read-changes.js";
import { sql as statement } from "../../src/store/sql.js";
import { defer } from "../support/cleanup.js";
import { INGEST } from "../support/client.js";
import { describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { nodeEvent } from "../support/events.js";
import { freePort } from "../support/process.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";

const SERVER_URL = process.env.TEST_DATABASE_URL;

function open(config, timeoutMs = 10_000) {
  const pool = createPool(config, timeoutMs);
  defer(() => pool.end());
  return new Database(pool, { schema: "public", timeoutMs, preparedStatements: true });
}

/** Prisma reports a failure differently from a model, from raw SQL and from BEGIN. */
async function expectCause(database, cause) {
  const uses = [
    () => readHead(database),
    () => database.query(statement`SELECT 1`),
    () => database.transaction(async () => {}),
  ];
  for (const use of uses) {
    const err = await use().catch((error) => error);
    expect(err.message).toBe("The database is unavailable. It is safe to retry.");
    expect(messageOf(err)).toMatch(cause);
    const lines = [];
    createLog({ level: "warn" }, { write: (text) => lines.push(text) }).warn({ err });
    expect(lines[0]).toMatch(cause);
  }
}

test("the cause of an outage is given where all of a host's addresses refuse", async () => {
  const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
  const lookup = (_host, _options, done) => done(null, addresses);
  const stream = () => {
    const socket = new Socket();
    const connect = socket.connect.bind(socket);
    return Object.assign(socket, { connect: (port, host) => connect({ port, host, lookup }) });
  };
  await expectCause(open({ host: "localhost", port: await freePort(), stream }), /ECONNREFUSED/);
});

describePostgres("the cause of an outage", () => {
  test.each([
    [{ username: "nobody_at_all" }, /role \S+nobody_at_all\S+ does not exist|password/],
    [{ pathname: "no_such_database" }, /database \S+no_such_database\S+ does not exist/],
  ])("is in the server's own words (%j)", async (change, cause) => {
    const { href } = Object.assign(new URL(SERVER_URL), change);
    await expectCause(open({ connectionString: href }), cause);
  });

  test("says that a silent server ran out of time", async () => {
    const proxy = await startProxy(SERVER_URL);
    const database = open({ connectionString: proxy.url }, 1_000);
    await database.query(statement`SELECT 1`);
    proxy.swallow();
    const error = await database.query(statement`SELECT 1`).catch((failure) => failure);
    expect([error.code, messageOf(error)]).toEqual([
      "UNAVAILABLE",
      expect.stringContaining("no answer within 1000 ms"),
    ]);
  });

  test("reaches the log, and not the caller", async () => {
    const env = await postgresDatabase();
    const service = await startService(env);
    await sql(env.DATABASE_URL, "ALTER TABLE source RENAME TO gone");
    await service.ingest(nodeEvent("MUG", 1, 1));
    await sql(env.DATABASE_URL, "ALTER TABLE availability RENAME TO gone_too");
    const reply = await service.request(INGEST, { events: [nodeEvent("MUG", 2, 2)] });
    expect(reply.errors[0].message).toBe("The database is unavailable. It is safe to retry.");
    expect(JSON.stringify(reply)).not.toMatch(/does not exist|42P01/);

    const line = (start) => JSON.stringify(service.logged.find(({ msg }) => msg.startsWith(start)));
    expect(line("The database is unavailable")).toMatch(/availability\S+ does not exist/);
    await expect.poll(() => line("Cannot save the sources")).toMatch(/source\S+ does not exist/);
  });
});

describePostgres("a transaction that loses to another", () => {
  const LOSE = "DO $$ BEGIN RAISE 'lost' USING ERRCODE = 'deadlock_detected'; END $$";

  test.each([
    [4, "done"],
    [5, "UNAVAILABLE"],
  ])("%i times in a row is %s", async (losses, outcome) => {
    let attempts = 0;
    const writing = open({ connectionString: SERVER_URL }).transaction(async (transaction) => {
      if (++attempts <= losses) await transaction.$executeRawUnsafe(LOSE);
      return "done";
    });
    expect(await writing.catch(({ code }) => code)).toBe(outcome);
    expect(attempts).toBe(5);
  });
});
