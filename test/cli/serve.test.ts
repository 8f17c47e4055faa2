import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { defer, scratchFolder } from "../support/cleanup.js";
import { INGEST } from "../support/client.js";
import {
  connect,
  describeBoth,
  describePostgres,
  embeddedDatabase,
  postgresDatabase,
  sql,
} from "../support/databases.js";
import { countingEvents, jsonLines, nodeEvent, range } from "../support/events.js";
import { freePort, runCommand, spawnService } from "../support/process.js";
import { startService } from "../support/service.js";

async function refusal(env) {
  const { code, stderr } = await runCommand(["serve"], { PORT: "0", ...env }).exited;
  expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
  return stderr;
}

test("--help and --version", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await runCommand(["--version"]).exited).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect((await runCommand(["serve", "--help"]).exited).stdout).toContain("DATABASE_URL");
  expect((await runCommand(["sevre"]).exited).code).toBe(1);
});

test("with no settings it survives kill -9, during its first start and after a write", async () => {
  const folder = scratchFolder();
  const interrupted = runCommand(["serve"], { PORT: "0" }, folder);
  await expect
    .poll(() => existsSync(join(folder, ".freshstock/database.new")), { interval: 2 })
    .toBe(true);
  interrupted.child.kill("SIGKILL");
  await interrupted.exited;

  const service = await spawnService({}, folder);
  const subscription = service.subscribe({ after: await service.headCursor() });
  writeFileSync(
    join(folder, ".freshstock/inbox/events"),
    readFileSync("examples/late-event.ndjson"),
  );
  const [{ cursor }] = await subscription.received(2);
  expect(subscription.quantities()).toEqual([10, 9]);
  await service.kill();

  const restarted = await spawnService({}, folder);
  expect(await restarted.quantity("MUG-BLUE")).toBe(9);
  expect((await restarted.changes({ after: cursor })).items).toHaveLength(1);
});

describeBoth("a process", (newDatabase) => {
  test.each(["SIGKILL", "SIGTERM"])("loses nothing of a file at a %s half way", async (signal) => {
    const env = { ...(await newDatabase()), INBOX_DIR: scratchFolder() };
    const events = range(40_000).map((n) => nodeEvent("A", 1, 1, { shipNode: `N${n}` }));
    const count = async (service) =>
      (await service.query('{ nodeTotals(productIds: ["A"]) { nodeCount } }'))[0]?.nodeCount;
    const service = await spawnService(env);
    const subscription = service.subscribe({ shipNodes: ["N0"], snapshot: true });
    writeFileSync(join(env.INBOX_DIR, "large"), jsonLines(events));
    await subscription.received(1);
    const { stdout, code } = await service.kill(signal);
    expect(stdout).not.toContain("Ingested a file");
    expect(code).toBe(signal === "SIGTERM" ? 0 : null);

    const restarted = await spawnService(env);
    await expect.poll(() => restarted.run.stdout).toContain("Ingested a file");
    expect(await count(restarted)).toBe(40_000);
    expect(await restarted.deadLetters()).toEqual([]);
  });

  test("refuses a database from a newer release", async () => {
    const env = await newDatabase();
    const service = await startService(env);
    await service.sql(`INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at)
      VALUES ('id', 'sum', '29990101000000_future', now())`);
    await service.stop();
    expect(await refusal(env)).toMatch(/29990101000000_future.*newer release/);
  });
});

describe("a start that cannot succeed is one line", () => {
  test("a taken port, or a locked data folder", async () => {
    const env = await embeddedDatabase();
    const PORT = new URL((await spawnService(env)).url).port;
    expect(await refusal(env)).toContain("is locked by another Freshstock");
    expect(await refusal({ ...(await embeddedDatabase()), PORT })).toContain(
      `Port ${PORT} on 127.0.0.1 is already in use`,
    );
  });

  test("an unreachable database, without its password", async () => {
    const address = `127.0.0.1:${await freePort()}`;
    const line = await refusal({ DATABASE_URL: `postgresql://shop:hunter2@${address}/stock` });
    expect(line).toContain(`Cannot use the database at ${address}`);
    expect(line).not.toContain("hunter2");
    const withCertificate = `postgresql://${address}/stock?sslrootcert=missing.pem`;
    expect(await refusal({ DATABASE_URL: withCertificate })).toContain("missing.pem");
  });

  test("a bad setting", async () => {
    expect(await refusal({ PORT: "eighty" })).toBe(
      "freshstock: PORT must be a whole number from 0 to 65535.\n",
    );
  });
});

test(".env is read as Windows saves it, and the environment wins", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, ".env"), '\ufeffREAD_KEYS="from-file"\r\n# a comment\r\nPORT=bad\r\n');
  const service = await spawnService(await embeddedDatabase(), folder);
  await expect(service.quantity("A")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  expect(await service.as("from-file").quantity("A")).toBeUndefined();

  for (const [text, encoding] of [
    ["\ufeffREAD_KEYS=x", "utf16le"],
    ["READ_KEYS=x", "utf16le"],
    ["KAFKA_PASSWORD=caf\xe9", "latin1"],
  ]) {
    writeFileSync(join(folder, ".env"), Buffer.from(text, encoding));
    const { stderr } = await runCommand(["serve"], { PORT: "0" }, folder).exited;
    expect(stderr).toContain(".env: the file is not UTF-8 text");
  }
});

describePostgres("on PostgreSQL", () => {
  test("SIGTERM finishes the writes in flight, closes sockets for a retry, and exits 0", async () => {
    const env = await postgresDatabase();
    const service = await spawnService(env);
    const blocker = await connect(env.DATABASE_URL);
    defer(() => blocker.end());
    await blocker.query("BEGIN; SELECT FROM log_bound WHERE name = 'head' FOR UPDATE");
    const waiting = async () =>
      (
        await sql(
          env.DATABASE_URL,
          "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        )
      ).length;

    const socket = await service.openSocket();
    const overHttp = service.outcomes(nodeEvent("A", 1, 1));
    await expect.poll(waiting).toBe(1);
    const overSocket = socket.request(INGEST, { events: countingEvents("B", 80) });
    await expect.poll(waiting).toBe(2);
    const exited = service.kill("SIGTERM");
    await expect.poll(() => service.run.stdout).toContain("Stopping");
    await blocker.query("COMMIT");

    expect(await overHttp).toEqual(["ACCEPTED"]);
    expect((await overSocket).data.ingestEvents.accepted).toBe(80);
    expect((await socket.closed).code).toBe(1001);
    expect(await exited).toMatchObject({ code: 0, stderr: "" });
  });

  test("a database that cannot hold every id is refused", async () => {
    const options = "TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'";
    const env = await postgresDatabase({ options });
    expect(await refusal(env)).toContain("encoding is LATIN1");
  });
});
