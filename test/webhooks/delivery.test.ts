import { beforeAll, expect, test } from "vitest";
import { describeBoth } from "../support/databases.js";
import { at, countingEvents, FULL_EVENT, nodeEvent, range } from "../support/events.js";
import { freePort } from "../support/process.js";
import {
  caughtUp,
  QUICK,
  SECRET,
  startReceiver,
  webhookSettings,
  webhookStatus,
} from "../support/receiver.js";
import { everyField } from "../support/schema.js";
import { startService } from "../support/service.js";

test("a password that could never be sent stops the start", async () => {
  const url = `http://crm:100%sure@127.0.0.1:${await freePort()}/`;
  await expect(startService(webhookSettings({ crm: { url } }))).rejects.toThrow(
    /webhooks\.crm\.url must write a % in its user or password as %25/,
  );
});

describeBoth("webhooks", (newDatabase) => {
  /** Each has a receiver, and follows the product of its own name. */
  const NAMES = "many large restock changed refused slow moved asked endless".split(" ");
  const receivers = {};
  let service;
  let downPort;

  beforeAll(async () => {
    for (const name of [...NAMES, "full", "twin"]) receivers[name] = await startReceiver();
    downPort = await freePort();
    const webhooks = Object.fromEntries(
      NAMES.map((name) => [name, { url: receivers[name].url, productIds: [name] }]),
    );
    webhooks.restock.transitions = ["BACK_IN_STOCK"];
    webhooks.large.maxMessageBytes = 2 ** 20;
    webhooks.changed.quantityChanged = true;
    webhooks.full = { url: receivers.full.url, filter: { tenantId: "mill" } };
    webhooks.twin = { url: receivers.twin.url, filter: { tenantId: "mill" } };
    webhooks.down = {
      url: `http://crm-user:p%40ss-word@127.0.0.1:${downPort}/hook/path-key?token=query-key`,
      productIds: ["down"],
    };
    const env = { ...(await newDatabase()), ...webhookSettings(webhooks) };
    const times = { ...QUICK, pollMs: 100, timeoutMs: 2_000, maxRetryAfterMs: 2_000 };
    service = await startService(env, Date.now, times);
  });

  const lastError = async (name) => (await webhookStatus(service, name)).lastError;
  const count = (what, name) =>
    service.metric(`freshstock_webhook_${what}_total{webhook="${name}"}`);

  test("a change has every field that a subscription can give", async () => {
    const after = await service.headCursor();
    await service.ingest(FULL_EVENT);
    const socket = await service.openSocket();
    const { data } = await socket.request(
      `subscription { availabilityChanged(after: "${after}") { ${everyField("AvailabilityChange")} } }`,
    );
    expect(data.availabilityChanged.availability.currentAvailability.safetyShortage).toBe(9);

    const [{ id, body, headers }] = await receivers.full.received(1);
    expect(JSON.parse(body)).toEqual({
      type: "availability.changed",
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
      data: { changes: [data.availabilityChanged] },
    });
    expect(headers["content-type"]).toBe("application/json");
    expect(id).toContain(data.availabilityChanged.cursor);
    expect((await receivers.twin.received(1))[0].id).not.toBe(id);
  });

  test("changes come once, in order and in messages of up to 20 kB, on one connection", async () => {
    const { many } = receivers;
    await service.ingest(countingEvents("many", 650));
    await expect.poll(many.quantities).toEqual(range(650, 1));
    await caughtUp(service, "many");
    const sizes = many.requests.map(({ body }) => Buffer.byteLength(body));
    expect(Math.max(...sizes)).toBeLessThanOrEqual(20_000);
    expect(sizes.reduce((sum, size) => sum + size) / sizes.length).toBeGreaterThan(17_000);
    expect(many.connections).toBe(1);
    expect([await count("deliveries", "many"), await count("failures", "many")]).toEqual([
      sizes.length,
      0,
    ]);
    expect(await webhookStatus(service, "many")).toMatchObject({
      lastDeliveredAt: expect.any(String),
      lastError: null,
    });
  });

  test("maxMessageBytes raises the size of a body", async () => {
    const itemAttributes = { text: "é".repeat(30_000) };
    // These take far more room in a body than in the log.
    const futureAvailability = range(300).map(() => ({
      availableQuantity: 1,
      fromTs: "2400-01-01T00:00:00Z",
    }));
    await service.ingest(
      range(25, 1).map((n) => nodeEvent("large", n, n, { itemAttributes, futureAvailability })),
    );
    await expect.poll(receivers.large.quantities).toEqual(range(25, 1));
    const largest = Math.max(
      ...receivers.large.requests.map(({ body }) => Buffer.byteLength(body)),
    );
    expect(largest).toBeGreaterThan(0.8 * 2 ** 20);
    expect(largest).toBeLessThanOrEqual(2 ** 20);
  });

  test("a filter narrows the changes, and the cursor passes those it leaves out", async () => {
    await service.ingest(
      [5, 0, 3, 4].map((quantity, second) => nodeEvent("restock", second, quantity)),
    );
    await receivers.restock.received(1);
    await service.ingest(nodeEvent("restock", 9, 0));
    await caughtUp(service, "restock");
    expect(receivers.restock.changes()).toMatchObject([
      { transition: "BACK_IN_STOCK", previousSellableQuantity: 0 },
    ]);
  });

  test("quantityChanged leaves out repeats, and a retirement is a change", async () => {
    await service.ingest(
      [5, 5, 4].map((quantity, second) => nodeEvent("changed", second, quantity)),
    );
    await service.query(`mutation { retireAvailability(
      computedBefore: "${at(9)}", productIds: ["changed"], dryRun: false) { count } }`);
    await expect.poll(receivers.changed.quantities).toEqual([5, 4, 0]);
    expect(receivers.changed.changes()[2]).toMatchObject({
      transition: "OUT_OF_STOCK",
      availability: { retired: true },
    });
  });

  test("a 500 is retried unchanged, after growing waits with jitter, while the log grows", async () => {
    const refused = receivers.refused.refuse();
    await service.ingest(countingEvents("refused", 2));
    await refused.received(1);
    await service.ingest(countingEvents("refused", 2, 3));
    await refused.received(refused.requests.length + 5);
    expect(await webhookStatus(service, "refused")).toMatchObject({
      lastDeliveredAt: null,
      lastError: "The receiver answered 500.",
    });
    const behind = await service.metric('freshstock_webhook_behind_seconds{webhook="refused"}');
    expect(behind).toBeGreaterThan(0.3);
    expect(new Set(refused.requests.map(({ id, body }) => id + body)).size).toBe(1);

    const failures = refused.accept().requests.length;
    await caughtUp(service, "refused");
    expect(refused.quantities()).toEqual([1, 2, 3, 4]);
    expect([await lastError("refused"), await count("failures", "refused")]).toEqual([
      null,
      failures,
    ]);
    const waits = service.logged.flatMap((line) =>
      line.webhook === "refused" ? (line.retryInSeconds ?? []) : [],
    );
    const shares = [0.02, 0.04, 0.08, 0.16, 0.16].map((backoff, n) => waits[n] / backoff);
    expect(Math.min(...shares)).toBeGreaterThan(0.74);
    expect(Math.min(...shares)).toBeLessThan(1);
    expect(Math.max(...shares)).toBeLessThanOrEqual(1);
  });

  test("a receiver that is down catches up, and its credentials are shown nowhere", async () => {
    await service.ingest(countingEvents("down", 3));
    await expect.poll(() => lastError("down")).toContain("ECONNREFUSED");
    const metrics = await (await service.get("/metrics")).text();
    const shown = JSON.stringify([await lastError("down"), service.logged, metrics]);
    for (const secret of ["crm-user", "ss-word", "path-key", "query-key", SECRET.slice(6)]) {
      expect(shown).not.toContain(secret);
    }

    const receiver = await startReceiver(downPort);
    await expect.poll(receiver.quantities).toEqual([1, 2, 3]);
    expect(receiver.requests[0]).toMatchObject({
      url: "/hook/path-key?token=query-key",
      headers: { authorization: `Basic ${btoa("crm-user:p@ss-word")}` },
    });
  });

  test("a slow receiver is hung up on, and gets the message again", async () => {
    const slow = receivers.slow.hang();
    await service.ingest(countingEvents("slow", 1));
    const [first, second] = await slow.received(2);
    expect(await lastError("slow")).toBe("The receiver did not answer within 2 seconds.");
    expect([first.response.closed, second.id]).toEqual([true, first.id]);
    slow.accept();
    second.response.end();
    await caughtUp(service, "slow");
  });

  test("a redirect is a failure, and is not followed", async () => {
    const [{ moved }, target] = [receivers, await startReceiver()];
    moved.answer = (response) => response.writeHead(307, { location: target.url }).end();
    await service.ingest(countingEvents("moved", 1));
    await moved.received(2);
    expect(await lastError("moved")).toBe("The receiver answered 307. Redirects are not followed.");
    expect(target.connections).toBe(0);
    moved.accept();
  });

  test("Retry-After is honoured as seconds or a date, up to a limit", async () => {
    const { asked } = receivers;
    let date;
    const headers = [
      () => "soon",
      () => "1",
      () => (date = new Date(Date.now() + 1_500).toUTCString()),
      () => "99999999999999999999",
    ];
    asked.answer = (response) => {
      const header = headers.shift()?.();
      response.writeHead(header ? 429 : 200, header && { "retry-after": header }).end();
    };
    await service.ingest(countingEvents("asked", 1));
    const times = (await asked.received(5)).map(({ at }) => at);
    expect(times[2] - times[1]).toBeGreaterThanOrEqual(995);
    expect(times[3]).toBeGreaterThanOrEqual(Date.parse(date) - 5);
    expect(times[4] - times[3]).toBeGreaterThanOrEqual(1_995);
  });

  test("a reply that never ends counts by its status, and is cut off", async () => {
    const { endless } = receivers;
    const replies = ["x", "x".repeat(100_000)];
    endless.answer = (response) => response.writeHead(200).write(replies.shift());
    await service.ingest(countingEvents("endless", 25));
    await caughtUp(service, "endless");
    await expect
      .poll(() => endless.requests.map(({ response }) => response.closed))
      .toEqual([true, true]);
    expect(await count("failures", "endless")).toBe(0);
  });
});
