import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../support/cleanup.js";
import { codeOf, INGEST } from "../support/client.js";
import { embeddedDatabase } from "../support/databases.js";
import { nodeEvent, range } from "../support/events.js";
import { runCommand, spawnService } from "../support/process.js";
import { startService } from "../support/service.js";

const WAL_SEGMENT = /pg_wal\/[0-9A-F]{24}$/;

/** The settings that trace a service's file calls, and a reader of the calls so far. */
function traceFiles() {
  const FILE_TRACE = join(scratchFolder(), "trace");
  const NODE_OPTIONS = `--require ${JSON.stringify(resolve("test/support/trace-files.cjs"))}`;
  const calls = () =>
    readFileSync(FILE_TRACE, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .map(([call, path]) => ({ call, path: resolve(path) }));
  return { env: { FILE_TRACE, NODE_OPTIONS }, calls };
}

/** The files that were written or renamed, each with whether a power loss would now keep that. */
function durability(calls, kind, pattern) {
  const needed = (path) => (kind === "rename" ? dirname(path) : path);
  const lastSync = new Map(calls.map(({ call, path }, index) => [`${call} ${path}`, index]));
  const durable = new Map();
  calls.forEach(({ call, path }, index) => {
    if (call !== kind || !pattern.test(path)) return;
    durable.set(path, lastSync.get(`fsync ${needed(path)}`) > index);
  });
  return durable;
}

function expectDurable(calls, kind, pattern) {
  const files = [...durability(calls, kind, pattern)];
  expect(files, `a ${kind} of ${pattern}`).not.toEqual([]);
  expect(files.filter(([, durable]) => !durable)).toEqual([]);
}

async function recordCount(service) {
  return (await service.query('{ nodeTotals(productIds: ["A"]) { nodeCount } }'))[0]?.nodeCount;
}

/** Sends new records until a batch is refused. */
async function sendUntilRefused(service) {
  for (let acknowledged = 0; acknowledged < 100_000; acknowledged += 500) {
    const events = range(500, acknowledged).map((n) => nodeEvent("A", 1, 1, { shipNode: `N${n}` }));
    const reply = await service.request(INGEST, { events });
    if (reply.errors) return { acknowledged, reply };
  }
  throw new Error("No write was refused");
}

describe("what a power loss would keep", () => {
  test("a new database is synced before it is moved into place, and so is the move", async () => {
    const DATA_DIR = join(scratchFolder(), "new", "data");
    const trace = traceFiles();
    await spawnService({ DATA_DIR, ...trace.env });
    const calls = trace.calls();
    const moved = calls.findIndex(({ call, path }) => call === "rename" && /database$/.test(path));
    expectDurable(calls.slice(0, moved), "write", /database\.new\/(base|global)\/[\d/]+$/);
    expectDurable(calls.slice(0, moved), "write", /database\.new\/PG_VERSION$/);
    expectDurable(calls, "rename", /database$/);
    const synced = new Set(calls.filter(({ call }) => call === "fsync").map(({ path }) => path));
    for (const parent of ["..", "../.."]) expect(synced.has(join(DATA_DIR, parent))).toBe(true);
  });

  test("each commit is synced before it is acknowledged, and so are recovery and a stop", async () => {
    const env = await embeddedDatabase();
    const trace = traceFiles();
    const service = await spawnService({ ...env, ...trace.env });
    for (const second of range(5, 1)) {
      const before = trace.calls().length;
      expect(await service.outcomes(nodeEvent("B", second, second))).toEqual(["ACCEPTED"]);
      // A chore's commit may be under way by now, so what follows the last sync is left out.
      const calls = trace.calls().slice(before);
      const synced = calls.findLastIndex(({ call }) => call === "fsync");
      expectDurable(calls.slice(0, synced + 1), "write", WAL_SEGMENT);
    }
    await service.kill("SIGKILL");

    // As a power loss can leave it.
    writeFileSync(join(env.DATA_DIR, "database/postmaster.pid"), "");
    const recovery = traceFiles();
    const restarted = await spawnService({ ...env, ...recovery.env });
    expectDurable(recovery.calls(), "write", /global\/pg_control$/);
    expectDurable(recovery.calls(), "write", /base\/[\d/]+$/);
    expect(await restarted.quantity("B")).toBe(5);

    const before = recovery.calls().length;
    await restarted.ingest(nodeEvent("B", 6, 6));
    expect((await restarted.kill("SIGTERM")).code).toBe(0);
    expectDurable(recovery.calls().slice(before), "write", /base\/[\d/]+$/);
  });

  test("a commit whose sync fails is not acknowledged, and the service exits", async () => {
    const env = await embeddedDatabase();
    const trace = traceFiles();
    const service = await spawnService({ ...env, ...trace.env });
    writeFileSync(`${trace.env.FILE_TRACE}.fail`, "");
    const reply = await service.request(INGEST, { events: [nodeEvent("A", 1, 1)] });
    expect(codeOf(reply)).toBe("UNAVAILABLE");
    const { code, stderr } = await service.run.exited;
    expect(code).toBe(1);
    expect(stderr).toContain(`The embedded database in ${env.DATA_DIR} has failed: PANIC`);
  });
});

describe("a full disk", () => {
  const FULL = "The database's disk is full. It is safe to retry.";
  const namesTheDisk = ({ DATA_DIR }) => `The disk of the data folder ${DATA_DIR} is full`;

  test("under the write-ahead log, is named, ends the service and loses nothing", async () => {
    const env = await embeddedDatabase();
    // An empty database is about half way through its first segment of 16 MB.
    const service = await spawnService(env, undefined, { maxFileBytes: 15 * 2 ** 20 });
    const { acknowledged, reply } = await sendUntilRefused(service);
    expect(acknowledged).toBeGreaterThan(0);
    expect([codeOf(reply), reply.errors[0].message]).toEqual(["UNAVAILABLE", FULL]);
    const { code, stdout, stderr } = await service.run.exited;
    expect(code).toBe(1);
    expect(stdout).toContain("PANIC: could not write to log file");
    expect(stderr).toContain(namesTheDisk(env));

    const restarted = await spawnService(env);
    expect(await recordCount(restarted)).toBeGreaterThanOrEqual(acknowledged);
    expect(await restarted.outcomes(nodeEvent("B", 1, 1))).toEqual(["ACCEPTED"]);
  });

  test("under a table, is named and refuses writes, while reads go on", async () => {
    const env = await embeddedDatabase();
    // Larger than a segment of the log, so that a table reaches it first.
    const service = await spawnService(env, undefined, { maxFileBytes: 16 * 2 ** 20 });
    const { acknowledged, reply } = await sendUntilRefused(service);
    expect([codeOf(reply), reply.errors[0].message]).toEqual(["UNAVAILABLE", FULL]);
    await expect.poll(() => service.run.stdout).toContain(namesTheDisk(env));
    expect(await recordCount(service)).toBe(acknowledged);
    expect((await service.kill("SIGTERM")).code).toBe(0);
  });

  test.each([
    ["a first start", () => ({ DATA_DIR: scratchFolder() })],
    ["a later start", embeddedDatabase],
  ])("stops %s with one line", async (_start, newSettings) => {
    const env = { PORT: "0", ...(await newSettings()) };
    const run = runCommand(["serve"], env, undefined, { maxFileBytes: 0 });
    const { code, stderr } = await run.exited;
    expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
    expect(stderr).toContain(namesTheDisk(env));
    expect(existsSync(join(env.DATA_DIR, "database.new"))).toBe(false);
  });
});

test("an endless statement holds up neither /healthz, sockets nor SIGTERM", async () => {
  const env = await embeddedDatabase();
  const setup = await startService(env);
  await setup.sql(`CREATE FUNCTION spin() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN LOOP END LOOP; END'`);
  await setup.sql(`CREATE TRIGGER spin BEFORE INSERT ON change FOR EACH ROW
    WHEN (NEW.product_id = 'ENDLESS') EXECUTE FUNCTION spin()`);
  await setup.stop();

  const service = await spawnService(env);
  await service.ingest(nodeEvent("A", 1, 7));
  const endless = service.request(INGEST, { events: [nodeEvent("ENDLESS", 1, 1)] });
  await expect.poll(async () => (await service.get("/readyz")).status).toBe(503);
  expect((await service.get("/healthz")).status).toBe(200);
  expect((await service.openSocket()).messages).toEqual([{ type: "connection_ack" }]);

  expect(await service.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
  expect(codeOf(await endless)).toBe("UNAVAILABLE");
  expect(await (await startService(env)).quantity("A")).toBe(7);
});

test("a FATAL error, which PGlite would swallow, is reported as a failure", async () => {
  const service = await startService(await embeddedDatabase());
  await service.sql("SET exit_on_error = on");
  await expect(service.sql("SELECT 1 / 0")).rejects.toMatchObject({ code: "UNAVAILABLE" });
  expect(await service.app.failed).toContain("FATAL");
  await expect(service.quantity("A")).rejects.toMatchObject({ code: "UNAVAILABLE" });
});
