import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { pruneDeadLetters } from "../../src/store/source-state/dead-letters.js";
import { defer } from "../support/cleanup.js";
import { describeBoth } from "../support/databases.js";
import { at, jsonLines, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const REPLAY = `mutation ($ids: [ID!]!) { replayDeadLetters(ids: $ids) { results { outcome code reason } } }`;
const DISCARD = "mutation ($ids: [ID!]!) { discardDeadLetters(ids: $ids) }";
const STATUS = "{ status { deadLetterCount sources { name lastReceivedAt lastAcceptedAt } } }";

describeBoth("dead letters and status", (newDatabase) => {
  test("a replay removes the letters that have become valid, and a discard any", async () => {
    let now = Date.parse(at(0));
    const service = await startService(
      { ...(await newDatabase()), DEAD_LETTER_RETENTION_DAYS: "36500" },
      () => now,
    );
    const early = nodeEvent("A", 1000, 7);
    await service.post("/events", JSON.stringify(early.data), { "ce-type": early.type });
    await service.post("/events", '[{"type": "unknown"}]');
    const ids = (await service.deadLetters()).map(({ id }) => id);

    now = Date.parse(at(1000));
    expect((await service.query(REPLAY, { ids: [...ids, "999"] })).results).toMatchObject([
      { outcome: "ACCEPTED", code: null },
      { outcome: "INVALID", code: null, reason: expect.stringContaining('"unknown"') },
      { outcome: "INVALID", code: "NO_SUCH_LETTER", reason: "there is no dead letter 999" },
    ]);
    expect(await service.quantity("A")).toBe(7);
    expect(await service.deadLetters()).toMatchObject([{ id: ids[1], receivedAt: at(0) }]);
    expect(await service.query(DISCARD, { ids })).toBe(1);
    expect(await service.deadLetters()).toEqual([]);
    await expect(service.query(DISCARD, { ids: ["x"] })).rejects.toMatchObject({
      code: "BAD_USER_INPUT",
    });
  });

  test("a replay that fails for a new reason gives the letter that reason", async () => {
    let now = Date.parse(at(0));
    const service = await startService(
      { ...(await newDatabase()), DEAD_LETTER_RETENTION_DAYS: "36500" },
      () => now,
    );
    const twoFaults = nodeEvent("A", 1000, "so the file is read no further");
    const large = nodeEvent("A", 1, 1, { itemAttributes: "x".repeat(2 ** 20) });
    await service.post("/events", `${jsonLines([twoFaults, large])}{oops}\n`);
    const list = async () =>
      (await service.query("{ deadLetters { items { id reason cause replayable } } }")).items;
    const [early, ...others] = await list();
    expect(early.cause).toContain("computeTs");

    now = Date.parse(at(1000));
    const ids = [early, ...others].map(({ id }) => id);
    const [{ reason }] = (await service.query(REPLAY, { ids })).results;
    const cause =
      'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5"';
    expect(await list()).toEqual([{ id: early.id, reason, cause, replayable: true }, ...others]);
    expect(others.map(({ replayable }) => replayable)).toEqual([false, true]);
  });

  test("a discarded letter stays away when its file grows, but a new fault is kept", async () => {
    const service = await startService(await newDatabase());
    const reads = () => service.logged.filter(({ msg }) => msg === "Ingested a file").length;
    const grow = async (text) => {
      const before = reads();
      appendFileSync(service.inbox("log"), text);
      await expect.poll(reads).toBe(before + 1);
    };
    const origins = async () => (await service.deadLetters()).map(({ origin }) => origin).sort();

    await grow('{}\n{"type":');
    await service.post("/events", "{}");
    const ids = (await service.deadLetters()).map(({ id }) => id);
    expect(await service.query(DISCARD, { ids })).toBe(3);
    await grow('1}\n{"type":');
    await service.post("/events", "{}");
    expect(await origins()).toEqual(["inbox/log:2", "inbox/log:3", "webhook"]);

    const discards = () => service.sql("SELECT fingerprint FROM discarded_letter");
    await pruneDeadLetters(service.app.services.database, new Date(Date.now() - 60_000));
    expect(await discards()).toHaveLength(1);
    await pruneDeadLetters(service.app.services.database, new Date(Date.now() + 60_000));
    expect(await discards()).toEqual([]);
  });

  test("letters with one fault share a cause", async () => {
    const service = await startService(await newDatabase());
    const badWindow = (place, availableQuantity) =>
      nodeEvent("A", 1, 1, {
        futureAvailability: [...Array(place).fill({ availableQuantity: 1 }), { availableQuantity }],
      });
    const large = nodeEvent("A", 1, 1, { itemAttributes: "x".repeat(2 ** 20) });
    const events = [badWindow(0, "n/a"), badWindow(2, ", but is"), badWindow(1, true), large];
    for (const year of [2400, 2401])
      events.push(nodeEvent("A", 1, 1, { computeTs: `${year}-01-01T00:00:00Z` }));
    await service.post("/events", `${jsonLines(events)}{oops}\n{"a": nope}\n`);
    const quantity =
      'data.futureAvailability[].availableQuantity must be a number such as 2.5 or "2.5"';
    const expected = [
      { cause: quantity, count: 3 },
      { cause: "data.computeTs must be no further in the future than the clock allows", count: 2 },
      { cause: "not valid JSON", count: 2 },
      { cause: "the event is larger than the limit of 1048576 bytes", count: 1 },
    ];
    const causes = async () =>
      (await service.query("{ status { deadLetterCauses { cause count } } }")).deadLetterCauses;
    expect(await causes()).toEqual(expected);

    const list = async (cause) =>
      (
        await service.query(
          "query ($cause: String) { deadLetters(cause: $cause) { items { id cause replayable } } }",
          { cause },
        )
      ).items;
    expect(await list(quantity)).toMatchObject(
      Array(3).fill({ cause: quantity, replayable: true }),
    );
    expect(await list("no\0such")).toEqual([]);
    const [cut] = await list(expected[3].cause);
    expect(cut.replayable).toBe(false);
    expect((await service.query(REPLAY, { ids: [cut.id] })).results).toEqual([
      { outcome: "INVALID", code: null, reason: expect.stringContaining("not kept whole") },
    ]);
  });

  test("a source says why it fails until it works, and goes once it is not configured", async () => {
    let refusing = true;
    const bucket = createServer((_request, response) => {
      response.statusCode = refusing ? 403 : 200;
      response.end(refusing ? "<Error><Code>AccessDenied</Code></Error>" : "<ListBucketResult/>");
    }).listen(0, "127.0.0.1");
    await once(bucket, "listening");
    defer(() => bucket.close().closeAllConnections());
    const database = await newDatabase();
    const service = await startService({
      ...database,
      S3_BUCKETS: "events",
      S3_ENDPOINT: `http://127.0.0.1:${bucket.address().port}`,
      S3_ACCESS_KEY_ID: "test",
      S3_SECRET_ACCESS_KEY: "test",
    });
    const sources = async (client = service) =>
      (await client.query("{ status { sources { name lastError } } }")).sources;
    const inbox = { name: "inbox", lastError: null };
    await expect
      .poll(sources)
      .toEqual([inbox, { name: "s3://events", lastError: expect.stringContaining("403") }]);
    refusing = false;
    await expect.poll(sources).toEqual([inbox, { name: "s3://events", lastError: null }]);
    await service.stop();
    expect(await sources(await startService(database))).toEqual([inbox]);
  });

  test("10,000 are stored from one request, and page in both directions", async () => {
    const service = await startService(await newDatabase());
    await service.post("/events", JSON.stringify(range(10_000)));
    const page = (args) =>
      service.query(`{ deadLetters(first: 2, ${args}) { items { body } pageInfo { endCursor } } }`);
    for (const [newestFirst, bodies] of [
      [false, ["2", "3"]],
      [true, ["9997", "9996"]],
    ]) {
      const { pageInfo } = await page(`newestFirst: ${newestFirst}`);
      const { items } = await page(`newestFirst: ${newestFirst}, after: "${pageInfo.endCursor}"`);
      expect(items.map(({ body }) => body)).toEqual(bodies);
    }
  });

  test("they are removed after their retention", async () => {
    const service = await startService({
      ...(await newDatabase()),
      DEAD_LETTER_RETENTION_DAYS: "0.00001",
    });
    expect(await (await service.post("/events", "{}")).json()).toMatchObject({ invalid: 1 });
    await expect.poll(() => service.deadLetters()).toEqual([]);
  });

  test("status shows each source's last delivery, also after a restart", async () => {
    let now = Date.parse(at(10));
    const env = { ...(await newDatabase()), DEAD_LETTER_RETENTION_DAYS: "36500" };
    const service = await startService(env, () => now);
    await service.ingest(nodeEvent("A", 1, 1));
    now = Date.parse(at(20));
    await service.ingest(nodeEvent("A", 1, 1));
    await service.post("/events", "{}");
    const expected = {
      deadLetterCount: 1,
      sources: [
        { name: "inbox", lastReceivedAt: null, lastAcceptedAt: null },
        { name: "mutation", lastReceivedAt: at(20), lastAcceptedAt: at(10) },
        { name: "webhook", lastReceivedAt: at(20), lastAcceptedAt: null },
      ],
    };
    expect(await service.query(STATUS)).toEqual(expected);
    await service.stop();
    expect(await (await startService(env)).query(STATUS)).toEqual(expected);
  });
});
