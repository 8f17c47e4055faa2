import { expect, test } from "vitest";
import { defer } from "../support/cleanup.js";
import { connect, describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { countingEvents, nodeEvent, range } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";

async function startReplicas(count, env) {
  return Promise.all(range(count).map(() => startService(env)));
}

describePostgres("replicas", () => {
  test("several can start at once on an empty database", async () => {
    const env = await postgresDatabase({ migrated: false });
    const replicas = await startReplicas(5, env);
    for (const replica of replicas) expect((await replica.get("/readyz")).status).toBe(200);
    const applied = await sql(env.DATABASE_URL, "SELECT migration_name FROM _prisma_migrations");
    expect(applied.length).toBe(new Set(applied.map((row) => row.migration_name)).size);
  });

  test("racing writers get true outcomes, and every subscriber gets one order", async () => {
    const env = await postgresDatabase();
    const name = new URL(env.DATABASE_URL).pathname.slice(1);
    await sql(
      env.DATABASE_URL,
      `ALTER DATABASE ${name} SET default_transaction_isolation = 'serializable'`,
    );
    const replicas = await startReplicas(3, env);
    const subscriptions = await Promise.all(replicas.map((replica) => replica.subscribeLive()));

    // Every writer sends every event, with the keys in an order of its own.
    const products = range(8).map((n) => `P${n}`);
    const reports = await Promise.all(
      range(6).map(async (writer) => {
        const order = writer % 2 ? products : products.toReversed();
        const results = [];
        for (const second of range(40, 1)) {
          const events = order.map((id) => ({
            ...nodeEvent(id, second, second),
            id: `${id}@${second}`,
          }));
          results.push(...(await replicas[writer % 3].ingest(events)).results);
        }
        return results;
      }),
    );

    const accepted = reports.flat().filter(({ outcome }) => outcome === "ACCEPTED");
    expect(accepted.map(({ eventId }) => eventId).sort()).toEqual(
      products.flatMap((id) => range(40, 1).map((second) => `${id}@${second}`)).sort(),
    );
    const pushed = await subscriptions[0].received(320);
    for (const subscription of subscriptions)
      expect(await subscription.received(320)).toEqual(pushed);
    for (const id of products) {
      const own = pushed.filter(({ availability }) => availability.productId === id);
      expect(
        own.map((item) => [item.previousSellableQuantity, item.availability.sellableQuantity]),
      ).toEqual(range(40, 1).map((n) => [n - 1 || null, n]));
    }
  });

  test.each([
    ["created", []],
    ["changed", [nodeEvent("A", 1, 1), nodeEvent("B", 1, 1), nodeEvent("C", 1, 1)]],
  ])("a writer is judged against records that were %s while it waited", async (_, earlier) => {
    const env = await postgresDatabase();
    const [first, second] = await startReplicas(2, env);
    for (const event of earlier) await first.ingest(event);
    const subscription = await first.subscribeLive();

    // With the log's head held, the first writer stops between its upsert and its commit.
    const holder = await connect(env.DATABASE_URL);
    defer(() => holder.end());
    await holder.query("BEGIN; SELECT FROM log_bound WHERE name = 'head' FOR UPDATE");
    const waiting = () =>
      sql(
        env.DATABASE_URL,
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
      );
    const held = first.outcomes([nodeEvent("A", 5, 5), nodeEvent("B", 5, 5), nodeEvent("C", 5, 5)]);
    await expect.poll(waiting).toHaveLength(1);
    const behind = second.outcomes([
      nodeEvent("A", 3, 3),
      nodeEvent("B", 5, 5),
      nodeEvent("C", 7, 7),
    ]);
    await expect.poll(waiting).toHaveLength(2);
    await holder.query("COMMIT");

    expect(await held).toEqual(["ACCEPTED", "ACCEPTED", "ACCEPTED"]);
    expect(await behind).toEqual(["STALE", "DUPLICATE", "ACCEPTED"]);
    expect((await subscription.received(4)).at(-1)).toMatchObject({
      previousSellableQuantity: 5,
      availability: { productId: "C", sellableQuantity: 7 },
    });
  });

  test("an acknowledged update is at once visible on another replica", async () => {
    const [writer, reader] = await startReplicas(2, await postgresDatabase());
    for (const [index, event] of countingEvents("A", 50).entries()) {
      // A read that began before the write must not answer for one that begins after it.
      const earlier = reader.quantity("A");
      await writer.ingest(event);
      expect(await reader.quantity("A")).toBe(index + 1);
      await earlier;
    }
  });

  test("a half-open listener loses no update, and is replaced", async () => {
    const env = await postgresDatabase();
    const proxy = await startProxy(env.DATABASE_URL);
    const writer = await startService(env);
    const reader = await startService({ DATABASE_URL: proxy.url, DATABASE_TIMEOUT_SECONDS: "4" });
    const subscription = await reader.subscribeLive();
    const swallowListener = () =>
      proxy.swallow((greeting) => greeting.includes("freshstock listener"));

    await expect.poll(swallowListener).toBe(1);
    await writer.ingest(countingEvents("A", 3));
    await subscription.received(3);
    await expect.poll(swallowListener).toBe(1);
  });

  test("while the database is away, calls are UNAVAILABLE and subscribers wait", async () => {
    const env = await postgresDatabase();
    const proxy = await startProxy(env.DATABASE_URL);
    const [writer, cutOff] = [
      await startService(env),
      await startService({ DATABASE_URL: proxy.url }),
    ];
    const after = await writer.headCursor();
    const live = await cutOff.subscribeLive();

    proxy.cut();
    await writer.ingest(countingEvents("A", 2));
    const resumed = cutOff.subscribe({ after });
    await expect(cutOff.ingest(nodeEvent("B", 1, 1))).rejects.toMatchObject({
      code: "UNAVAILABLE",
    });
    await expect(cutOff.quantity("A")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    expect(await cutOff.subscribe().failure()).toBe("UNAVAILABLE");
    const webhook = await cutOff.post("/events", JSON.stringify(nodeEvent("B", 1, 1)));
    expect([webhook.status, webhook.headers.get("retry-after")]).toEqual([503, "1"]);
    expect([(await cutOff.get("/healthz")).status, (await cutOff.get("/readyz")).status]).toEqual([
      200, 503,
    ]);
    await expect.poll(() => cutOff.metric("freshstock_feed_lag_seconds")).toBeGreaterThan(0.5);
    expect(await cutOff.metric("freshstock_dead_letters")).toBeUndefined();

    proxy.restore();
    expect(await resumed.received(2)).toEqual(await live.received(2));
    expect((await cutOff.get("/readyz")).status).toBe(200);
  });

  test("a server's time zone shifts nothing that is stored", async () => {
    const env = await postgresDatabase();
    const name = new URL(env.DATABASE_URL).pathname.slice(1);
    await sql(env.DATABASE_URL, `ALTER DATABASE ${name} SET timezone = 'Pacific/Chatham'`);
    const service = await startService(env, () => Date.parse("2126-01-02T03:04:05.678Z"));
    await service.post("/events", JSON.stringify([nodeEvent("A", 0, 1), {}]));
    await service.query("{ status { deadLetterCount } }");

    const [stored] = await sql(
      env.DATABASE_URL,
      `SELECT left(rank, 27) AS computed, received_at::text AS letter, last_accepted_at::text AS source,
        abs(extract(epoch FROM committed_at) - extract(epoch FROM now())) < 600 AS "logIsUtc"
      FROM availability, dead_letter, change, source WHERE source.name = 'webhook'`,
    );
    expect(stored).toEqual({
      computed: "2026-06-01T08:00:00.000000Z",
      letter: "2126-01-02 03:04:05.678",
      source: "2126-01-02 03:04:05.678",
      logIsUtc: true,
    });
  });
});
