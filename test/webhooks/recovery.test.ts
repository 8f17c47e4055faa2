import { expect, test } from "vitest";
import { describeBoth, describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { countingEvents, range } from "../support/events.js";
import { spawnServiceWithTimes } from "../support/process.js";
import {
  caughtUp,
  QUICK,
  startReceiver,
  webhookSettings,
  webhookStatus,
} from "../support/receiver.js";
import { startService } from "../support/service.js";

const start = (database, webhooks, times = {}) =>
  startService({ ...database, ...webhookSettings(webhooks) }, Date.now, { ...QUICK, ...times });

const sent = ({ id, body }) => ({ id, body });

describeBoth("a webhook's cursor", (newDatabase) => {
  test("after SIGKILL before the save, the same message comes, even with a wider filter", async () => {
    const [database, receiver] = [await newDatabase(), (await startReceiver()).hang()];
    const { url } = receiver;
    const killed = await spawnServiceWithTimes(
      { ...database, ...webhookSettings({ hook: { url, productIds: ["MUG"] } }) },
      { ...QUICK, leaseMs: 1_000 },
    );
    await killed.ingest(
      countingEvents("MUG", 2),
      countingEvents("PAN", 1),
      countingEvents("MUG", 1, 3),
    );
    const [first] = await receiver.received(1);
    await killed.ingest(countingEvents("MUG", 1, 4), countingEvents("PAN", 1, 50));
    await killed.kill();

    receiver.accept();
    const webhooks = { hook: { url, productIds: ["MUG", "PAN"] }, added: { url } };
    const service = await start(database, webhooks);
    await caughtUp(service, "hook");
    expect(sent(receiver.requests[1])).toEqual(sent(first));
    // The webhook that was added starts at the head, and so has sent nothing.
    expect(receiver.quantities()).toEqual([1, 2, 3, 4, 50]);
  });

  test("a pending message loses the changes that an edited filter leaves out", async () => {
    const database = await newDatabase();
    const [some, none] = [(await startReceiver()).refuse(), (await startReceiver()).refuse()];
    const before = await start(database, { some: { url: some.url }, none: { url: none.url } });
    await before.ingest(countingEvents("MUG", 2), countingEvents("PAN", 1, 7));
    await Promise.all([some.received(2), none.received(2)]);
    await before.stop();

    const refused = some.accept().requests.splice(0);
    none.requests.length = 0;
    const service = await start(database, {
      some: { url: some.url, productIds: ["PAN"] },
      none: { url: none.url, productIds: ["CUP"] },
    });
    await Promise.all([caughtUp(service, "some"), caughtUp(service, "none")]);
    expect(some.quantities()).toEqual([7]);
    expect(some.requests[0].id).not.toBe(refused[0].id);
    expect(none.requests).toEqual([]);
    expect((await webhookStatus(service, "none")).lastError).toBeNull();
  });

  test("a large message that an earlier release saved comes in parts, under new ids", async () => {
    const [database, receiver] = [await newDatabase(), await startReceiver()];
    const before = await startService(database);
    const [position, token] = (await before.headCursor()).split("-");
    await before.ingest(countingEvents("MUG", 80));
    const head = await before.headCursor();
    const pending = {
      id: `msg_${head}_0123456789abcdef`,
      timestamp: new Date().toISOString(),
      positions: range(80, 1),
      end: { position: 80, token: head.split("-")[1] },
    };
    await before.sql(
      "INSERT INTO webhook (name, position, token, pending, failures) VALUES ('hook', $1, $2, $3, 9)",
      Number(position),
      token ?? "",
      JSON.stringify(pending),
    );
    await before.stop();

    await caughtUp(await start(database, { hook: { url: receiver.url } }), "hook");
    expect(receiver.quantities()).toEqual(range(80, 1));
    expect(receiver.requests.map(({ id }) => id)).not.toContain(pending.id);
    expect(Math.max(...receiver.requests.map(({ body }) => body.length))).toBeLessThan(20_001);
  });

  test("once it has expired, a gap comes first, and a quiet filter has none", async () => {
    const [behind, quiet] = [(await startReceiver()).refuse(), await startReceiver()];
    const service = await start(
      { ...(await newDatabase()), CHANGE_RETENTION_DAYS: "0.00002" },
      { behind: { url: behind.url }, quiet: { url: quiet.url, productIds: ["PAN"] } },
    );
    const after = await service.headCursor();
    await service.ingest(countingEvents("MUG", 3));
    const resumesAfter = await service.headCursor();
    const gaps = () => behind.requests.filter(({ type }) => type === "availability.gap");
    await expect.poll(() => gaps().length).toBeGreaterThan(1);
    expect((await webhookStatus(service, "behind")).behindSeconds).toBeGreaterThan(0);

    behind.accept();
    await service.ingest(countingEvents("PAN", 1, 7));
    await caughtUp(service, "behind");
    const messages = [
      ...new Map(behind.requests.map(({ id, body }) => [id + body, body])).values(),
    ];
    expect(messages.map((body) => JSON.parse(body))).toMatchObject([
      { type: "availability.changed" },
      { type: "availability.gap", timestamp: expect.any(String), data: { after, resumesAfter } },
      { data: { changes: [{ availability: { productId: "PAN" } }] } },
    ]);
    expect(new Set(behind.requests.map(({ id }) => id)).size).toBe(3);
    expect(await service.metric('freshstock_webhook_gaps_total{webhook="behind"}')).toBe(1);
    await caughtUp(service, "quiet");
    expect(quiet.requests.map(({ type }) => type)).toEqual(["availability.changed"]);
  });
});

describePostgres("a webhook on PostgreSQL", () => {
  test("two replicas send each change once, and one takes over when the other stops", async () => {
    const [database, receiver] = [await postgresDatabase(), await startReceiver()];
    const webhooks = { hook: { url: receiver.url } };
    const replicas = await Promise.all([start(database, webhooks), start(database, webhooks)]);
    for (const n of range(6)) await replicas[n % 2].ingest(countingEvents("MUG", 50, n * 50 + 1));
    await caughtUp(replicas[0], "hook");
    const counts = await Promise.all(
      replicas.map((one) => one.metric('freshstock_webhook_deliveries_total{webhook="hook"}')),
    );
    expect(counts.toSorted()).toEqual([0, receiver.requests.length]);
    const [holder, other] = counts[0] > 0 ? replicas : replicas.toReversed();

    // A stop waits for the request in flight, and saves its delivery.
    receiver.hang();
    await other.ingest(countingEvents("MUG", 1, 301));
    await expect.poll(() => receiver.quantities().length).toBe(301);
    const stopped = holder.stop();
    receiver.accept().requests.at(-1).response.end();
    await stopped;
    await other.ingest(countingEvents("MUG", 1, 302));
    await caughtUp(other, "hook");
    const all = receiver.requests.flatMap(({ data }) => data.changes);
    expect(all.map(({ availability }) => availability.sellableQuantity)).toEqual(range(302, 1));
  });

  test("receivers that hang hold up no other webhook, no subscriber and no stop", async () => {
    const [stuck, prompt] = [(await startReceiver()).hang(), await startReceiver()];
    const webhooks = Object.fromEntries(range(12).map((n) => [`stuck-${n}`, { url: stuck.url }]));
    const service = await start(
      await postgresDatabase(),
      { ...webhooks, prompt: { url: prompt.url } },
      { timeoutMs: 600_000, leaseMs: 600_000, stopGraceMs: 50 },
    );
    await service.ingest(countingEvents("MUG", 1));
    await stuck.received(12);
    const live = await service.subscribeLive();
    await service.ingest(countingEvents("MUG", 2, 2));
    await live.received(2);
    await expect.poll(prompt.quantities).toEqual([1, 2, 3]);
    await service.stop();
    expect(service.logged.filter(({ webhook }) => webhook)).toEqual([]);
  });

  test("a replica that has lost its lease cannot move the cursor", async () => {
    const [database, receiver] = [await postgresDatabase(), (await startReceiver()).hang()];
    const webhooks = { hook: { url: receiver.url } };
    const late = await start(database, webhooks, { leaseMs: 200, timeoutMs: 60_000 });
    const before = await late.headCursor();
    await late.ingest(countingEvents("MUG", 2));
    await receiver.received(1);
    const other = await start(database, webhooks, { leaseMs: 60_000, timeoutMs: 60_000 });
    const [first, second] = await receiver.received(2);
    expect(sent(second)).toEqual(sent(first));

    await other.ingest(countingEvents("MUG", 1, 3));
    first.response.end();
    await late.stop();
    expect(late.app.services.webhooks.senders[0].counts.delivered).toBe(1);
    expect(await other.sql("SELECT position || '-' || token AS cursor FROM webhook")).toEqual([
      { cursor: before },
    ]);
    expect(receiver.requests).toHaveLength(2);

    receiver.accept();
    second.response.end();
    await caughtUp(other, "hook");
    expect(receiver.quantities()).toEqual([1, 2, 3]);
  });

  test("a restore takes it back with the log, and reused positions get new ids", async () => {
    const [database, receiver] = [await postgresDatabase(), await startReceiver()];
    const service = await start(database, { hook: { url: receiver.url } }, { leaseMs: 1_000 });
    const tables = ["webhook", "availability", "change", "log_bound"];
    const forEachTable = (statement) => sql(database.DATABASE_URL, tables.map(statement).join(";"));
    const deliver = async (quantity) => {
      await service.ingest(countingEvents("MUG", 1, quantity));
      await expect.poll(() => receiver.quantities().at(-1)).toBe(quantity);
      await caughtUp(service, "hook");
    };
    const restore = (table) => `DELETE FROM ${table}; INSERT INTO ${table} TABLE old_${table}`;

    await deliver(1);
    await forEachTable((table) => `CREATE TABLE old_${table} AS TABLE ${table}`);
    await deliver(2);
    await forEachTable(restore);
    await deliver(3);
    expect(receiver.changes().map(({ cursor }) => cursor[0])).toEqual(["1", "2", "2"]);
    expect(receiver.requests).toHaveLength(3);

    // A backup that is older than the webhook.
    await service.sql("DELETE FROM webhook");
    await expect.poll(() => webhookStatus(service, "hook")).toBeDefined();
    await deliver(4);
  });
});
