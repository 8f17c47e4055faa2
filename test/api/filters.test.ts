import { beforeAll, expect, test } from "vitest";
import { pruneChanges } from "../../src/store/log/prune-changes.js";
import { describeBoth, postgresDatabase, testPostgres } from "../support/databases.js";
import {
  at,
  countingEvents,
  FULL_EVENT,
  networkEvent,
  newProduct,
  nodeEvent,
  range,
} from "../support/events.js";
import { retire } from "../support/retire.js";
import { startReplicaForScans } from "../support/scans.js";
import { startService } from "../support/service.js";

describeBoth("filters on figures", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });

  test("maxQuantity includes its bound, and computedBefore excludes it, by any index", async () => {
    const id = newProduct();
    const figures = [
      ["A", at(1), -4],
      ["B", "2026-06-01T08:00:01.000001Z", 0.1],
      ["C", at(2), 0.1 + 0.2],
      ["D", at(3), 7],
    ];
    await service.ingest(
      [nodeEvent, networkEvent].flatMap((make) =>
        figures.map(([segment, computeTs, quantity]) =>
          make(id, 0, quantity, { segment, computeTs, tenantId: "T" }),
        ),
      ),
    );
    const cases = {
      "maxQuantity: -1": "",
      "maxQuantity: 0": "A",
      "maxQuantity: 0.3": "AB",
      "maxQuantity: 0.30000000000000004": "ABC",
      "maxQuantity: 1e300, inStock: true": "BCD",
      "maxQuantity: null, computedBefore: null": "ABCD",
      [`computedBefore: "${at(1)}"`]: "",
      'computedBefore: "2026-06-01T09:00:01.000001+01:00"': "A",
      [`computedBefore: "${at(3)}", maxQuantity: 0.1`]: "AB",
    };
    for (const [field, place] of [
      ["nodeAvailability", 'shipNodes: ["LEEDS"]'],
      ["networkAvailability", 'distributionGroupIds: ["UK-WEB"]'],
    ]) {
      for (const index of ["", `productIds: ["${id}"]`, place, 'filter: { tenantId: "T" }']) {
        for (const [args, expected] of Object.entries(cases)) {
          const query = `{ ${field}(${args}, ${index}) { items { segment } } }`;
          const { items } = await service.query(query);
          expect([query, items.map(({ segment }) => segment).join("")]).toEqual([query, expected]);
        }
      }
    }
  });

  test("quantityChanged agrees in history, on a resume and live, and spares a snapshot", async () => {
    const id = newProduct();
    const own = `productIds: ["${id}"]`;
    const listen = async (args) => {
      const socket = await service.openSocket();
      socket.start(`subscription { availabilityChanged(${own}, ${args}) { cursor } }`);
      return socket;
    };
    const after = await service.headCursor();
    const live = [await listen("quantityChanged: true"), await listen("quantityChanged: false")];
    await expect.poll(() => service.app.services.feed.stats.liveQueues).toBe(2);

    const longest = { fromTs: FULL_EVENT.data.computeTs, toTs: "2400-01-01T00:00:00.000001Z" };
    const updates = [
      [{ availableQuantity: 0 }, true],
      [{ availableQuantity: -3 }, false],
      [{ availableQuantity: 9, fulfillmentAllowed: false }, false],
      [{ availableQuantity: 0.0000012345678901234567, ...longest }, true],
      [{ availableQuantity: 0.0000012345678901234567, thresholdLevel: 1 }, false],
      [{ availableQuantity: 5e-324 }, true],
      [{ availableQuantity: 0.1 + 0.2 }, true],
      [{ availableQuantity: 0.3 }, true],
    ];
    await service.ingest(
      updates.map(([currentAvailability], n) => nodeEvent(id, n, 0, { currentAvailability })),
    );
    await retire(service, at(20), { productIds: [id] });
    await service.ingest(nodeEvent(id, 20, 0));
    const differs = [...updates.map(([, changed]) => changed), true, false];

    const { items: all } = await service.changes({ productIds: [id] });
    for (const [n, wanted] of [true, false].entries()) {
      const expected = all
        .filter((_, place) => differs[place] === wanted)
        .map(({ cursor }) => ({ cursor }));
      const args = `quantityChanged: ${wanted}, after: "${after}"`;
      for (const index of ["", own]) {
        expect(
          (await service.query(`{ changes(${args}, ${index}) { items { cursor } } }`)).items,
        ).toEqual(expected);
      }
      for (const socket of [live[n], await listen(args)])
        await expect.poll(() => socket.pushed).toEqual(expected);
      const snapshot = await listen(`quantityChanged: ${wanted}, snapshot: true`);
      await expect.poll(() => snapshot.pushed).toHaveLength(1);
    }

    // An earlier release's changes have their figure only in their record.
    await service.sql("UPDATE change SET known = NULL, sellable_quantity = NULL");
    expect((await service.changes({ productIds: [id] })).items).toEqual(all);
    const unchanged = `{ changes(quantityChanged: false, ${own}) { items { cursor } } }`;
    expect(all.filter((_, place) => !differs[place])).toMatchObject(
      (await service.query(unchanged)).items,
    );
  });
});

testPostgres("filters on figures wait behind other scans, unless products are named", async () => {
  const service = await startReplicaForScans(await postgresDatabase());
  for (const [field, args] of [
    ["nodeAvailability", "maxQuantity: 1"],
    ["nodeAvailability", `computedBefore: "${at(0)}"`],
    ["changes", "quantityChanged: false"],
  ]) {
    const ask = (products) =>
      service.query(`{ ${field}(${args}, ${products}) { pageInfo { hasNextPage } } }`);
    await service.expectScan(() => ask(""));
    await service.expectNoScan(() => ask('productIds: ["A"]'));
  }
});

describeBoth("since and until", (newDatabase) => {
  const CENTURY = { CHANGE_RETENTION_DAYS: "36500" };
  let service;
  beforeAll(async () => {
    service = await startService({ ...(await newDatabase()), ...CENTURY });
    // The quantity of each change is its position.
    await service.ingest(
      range(40, 1).map((n) => nodeEvent(n % 2 ? "ODD" : "EVEN", n, n, { tenantId: "T" })),
    );
  });

  const setSeconds = (client, seconds) =>
    client.sql(
      `UPDATE change SET committed_at = timestamp '${at(0)}' + (${seconds}) * interval '1 second'`,
    );
  const page = (args, after = null, client = service) =>
    client.query(
      `query ($after: String) { changes(${args}, after: $after) {
        items { availability { sellableQuantity } } pageInfo { hasNextPage endCursor } } }`,
      { after },
    );
  async function positions(args, client = service, start = null) {
    const found = [];
    for (let after = start, more = true; more; ) {
      const { items, pageInfo } = await page(args, after, client);
      found.push(...items.map(({ availability }) => availability.sellableQuantity));
      ({ hasNextPage: more, endCursor: after } = pageInfo);
    }
    return found;
  }
  const period = (since, until) => `since: "${at(since)}", until: "${at(until)}"`;

  test("include the one and exclude the other, in both directions and by any index", async () => {
    // Three changes to a commit.
    await setSeconds(service, "position / 3");
    for (const [since, until] of [
      [-9, -1],
      [-9, 1],
      [2, 5],
      [2.5, 5.5],
      [4, 4],
      [12, 99],
      [50, 99],
    ]) {
      const within = range(40, 1).filter(
        (n) => Math.floor(n / 3) >= since && Math.floor(n / 3) < until,
      );
      for (const [index, expected] of [
        ["", within],
        ['filter: { tenantId: "T" }', within],
        ['productIds: ["ODD"]', within.filter((n) => n % 2)],
      ]) {
        const args = `${period(since, until)}, first: 4, ${index}`;
        expect([args, await positions(args)]).toEqual([args, expected]);
        expect([args, await positions(`${args}, newestFirst: true`)]).toEqual([
          args,
          expected.toReversed(),
        ]);
      }
    }
    const shown = async (until) =>
      (await page(`productIds: ["EVEN"], until: "${until}", newestFirst: true, first: 1`)).items;
    expect(await shown(at(4))).toEqual([{ availability: { sellableQuantity: 10 } }]);
    expect(await shown("2026-06-01T08:00:04.000001Z")).toEqual([
      { availability: { sellableQuantity: 14 } },
    ]);

    // A worker may drop the times, and go on from where they left it.
    for (const [args, next] of [
      [period(4, 4), range(29, 12)],
      [`since: "${at(99)}"`, []],
    ]) {
      expect(await positions("first: 100", service, (await page(args)).pageInfo.endCursor)).toEqual(
        next,
      );
    }
    await expect(page(period(5, 4))).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  });

  test("periods that meet lose and repeat nothing, though the clock was set back", async () => {
    for (const step of [7, 16, 17, 30]) {
      await setSeconds(service, `position - 5 * (position >= ${step})::int`);
      const found = [];
      for (let second = 0; second <= 40; second += 2)
        found.push(...(await positions(period(second, second + 2))));
      expect(found).toEqual(range(40, 1));
      // Outside the times that occurred twice, each is exact.
      expect(await positions(`until: "${at(step - 5)}"`)).toEqual(range(step - 6, 1));
      expect(await positions(`since: "${at(step)}"`)).toEqual(range(36 - step, step + 5));
    }
  });

  test("a time that was pruned has expired, whichever release pruned it", async () => {
    const env = { ...(await newDatabase()), ...CENTURY };
    let pruned = await startService(env);
    await pruned.ingest(countingEvents("A", 6));
    await setSeconds(pruned, "position * 1000");
    const { items } = await pruned.changes();
    const pruneUntil = (second) =>
      pruneChanges(pruned.app.services.database, Date.now() - Date.parse(at(second)));
    const since = (second) => positions(`since: "${at(second)}"`, pruned);
    const expired = { code: "CURSOR_EXPIRED" };

    await pruneUntil(2500);
    await expect(since(2000)).rejects.toMatchObject(expired);
    await expect(
      positions(`until: "${at(1500)}", newestFirst: true`, pruned),
    ).rejects.toMatchObject(expired);
    expect(await since(2001)).toEqual([3, 4, 5, 6]);
    expect(await positions(`since: "${at(0)}"`, pruned, items[2].cursor)).toEqual([4, 5, 6]);

    // As the first release pruned, leaving the floor's time as it was, before an upgrade.
    await pruned.sql("DELETE FROM change WHERE position <= 4");
    await pruned.sql("UPDATE log_bound SET position = 4 WHERE name = 'floor'");
    await pruned.sql(
      "DELETE FROM _prisma_migrations WHERE migration_name LIKE '%floor_always_has_time'",
    );
    await pruned.stop();
    pruned = await startService(env);
    await expect(since(3500)).rejects.toMatchObject(expired);
    expect(await since(5001)).toEqual([6]);

    await pruneUntil(6500);
    await expect(since(6000)).rejects.toMatchObject(expired);
    expect(await since(6001)).toEqual([]);
  });
});
