import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { MiB } from "../../src/base/limits.js";
import { describeBoth } from "../support/databases.js";
import { jsonLines, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function liveBytes() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

const REQUESTS = 12;
const text = "x".repeat(50_000);

describeBoth("a request's input is let go once it is answered", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });

  /** Each request gives the database half a MiB or more. The first two pay for any setting up. */
  async function expectNothingKept(send) {
    for (const n of range(2)) await send(n);
    // Displaces whatever is kept of earlier statements.
    for (const _ of range(100)) await service.quantity("P");
    const before = liveBytes();
    for (const n of range(REQUESTS)) await send(n + 2);
    expect(liveBytes() - before).toBeLessThan((REQUESTS / 4) * MiB);
  }

  async function post(events) {
    return (await service.post("/events", jsonLines(events))).json();
  }

  test("of accepted events", () =>
    expectNothingKept(async (n) => {
      const events = range(20).map((p) => nodeEvent(`P${p}`, n, 1, { itemAttributes: { text } }));
      expect(await post(events)).toMatchObject({ accepted: 20 });
    }));

  test("of dead letters", () =>
    expectNothingKept(async (n) => {
      const events = range(20).map((p) => ({ id: `${n}-${p}`, text }));
      expect(await post(events)).toMatchObject({ invalid: 20 });
    }));

  test("of events that the database refuses", async () => {
    await service.sql(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN RAISE disk_full; END $$`);
    await service.sql("CREATE TRIGGER refuse AFTER INSERT ON change EXECUTE FUNCTION refuse()");
    onTestFinished(() => service.sql("DROP FUNCTION refuse CASCADE"));
    await expectNothingKept(async (n) => {
      const events = range(20).map((p) => nodeEvent(`R${p}`, n, 1, { itemAttributes: { text } }));
      expect((await service.post("/events", jsonLines(events))).status).toBe(503);
    });
  });

  test("of a long filter", () =>
    expectNothingKept(async (n) => {
      const ids = range(1_000).map((p) => `${n}-${p}`.padEnd(250, "x"));
      const query = `query ($ids: [String!]) {
        nodeAvailability(productIds: $ids, shipNodes: $ids) { items { id } } }`;
      expect(await service.query(query, { ids })).toEqual({ items: [] });
    }));
});
