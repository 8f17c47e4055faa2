import { expect, test } from "vitest";
import { pruneChanges } from "../../src/store/log/prune-changes.js";
import { describeBoth } from "../support/databases.js";
import { countingEvents, networkEvent, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const quantities = (items) => items.map(({ availability }) => availability.sellableQuantity);

describeBoth("the change log", (newDatabase) => {
  test("changes and subscriptions, live or resumed, agree on every filter", async () => {
    const service = await startService(await newDatabase());
    const cases = [
      [{}, [1, 2, 3, 0, 5, 6, 7]],
      [{ productIds: ["B"] }, [2]],
      [{ productIds: [] }, []],
      [{ scope: "NETWORK" }, [3]],
      [{ shipNodes: ["YORK"] }, [2]],
      [{ distributionGroupIds: ["UK-WEB"] }, [3]],
      [{ shipNodes: ["YORK"], distributionGroupIds: ["UK-WEB"] }, [2, 3]],
      [{ shipNodes: ["YORK"], scope: "NETWORK" }, []],
      [{ shipNodes: [] }, []],
      [{ filter: { deliveryMethods: ["pick"] } }, [7]],
      [{ productIds: ["A"], filter: { segment: "" } }, [1, 3, 0, 5, 6]],
      [{ transitions: ["OUT_OF_STOCK", "BACK_IN_STOCK"] }, [0, 5]],
      [{ transitions: ["FIRST_IN_STOCK"], productIds: ["A", "B"] }, [1, 2, 3, 7]],
      [{ transitions: [] }, []],
    ];
    const after = await service.headCursor();
    const live = [];
    for (const [filter] of cases) live.push(await service.subscribeLive(filter));
    await service.ingest(
      nodeEvent("A", 1, 1),
      nodeEvent("B", 1, 2, { shipNode: "YORK" }),
      networkEvent("A", 1, 3),
      nodeEvent("A", 2, -4),
      nodeEvent("A", 3, 5),
      nodeEvent("A", 4, 6),
      nodeEvent("A", 1, 7, { deliveryMethod: "PICK", segment: "TRADE" }),
    );
    const resumed = cases.map(([filter]) => service.subscribe({ ...filter, after }));
    await expect.poll(() => service.app.services.feed.stats.liveQueues).toBe(cases.length * 2);

    for (const [index, [filter, expected]] of cases.entries()) {
      expect(quantities((await service.changes(filter)).items)).toEqual(expected);
      expect(quantities((await service.changes({ ...filter, newestFirst: true })).items)).toEqual(
        expected.toReversed(),
      );
      const pushed = await live[index].received(expected.length);
      expect(quantities(pushed)).toEqual(expected);
      expect(await resumed[index].received(expected.length)).toEqual(pushed);
    }
    expect(live[0].items.map((item) => item.previousSellableQuantity)).toEqual([
      null,
      null,
      null,
      1,
      0,
      5,
      null,
    ]);
  });

  test("pages run both ways, and history has ids of its own", async () => {
    const service = await startService(await newDatabase());
    const { results } = await service.ingest(countingEvents("A", 5));
    for (const productIds of [undefined, ["A"]]) {
      for (const [newestFirst, expected] of [
        [false, [[1, 2], [3, 4], [5]]],
        [true, [[5, 4], [3, 2], [1]]],
      ]) {
        const pages = [];
        let pageInfo = { hasNextPage: true };
        while (pageInfo.hasNextPage) {
          const page = await service.changes({
            productIds,
            newestFirst,
            first: 2,
            after: pageInfo.endCursor,
          });
          pages.push(quantities(page.items));
          pageInfo = page.pageInfo;
        }
        expect(pages).toEqual(expected);
        expect(
          await service.changes({ productIds, newestFirst, after: pageInfo.endCursor }),
        ).toMatchObject({ items: [], pageInfo });
      }
    }
    const { items } = await service.changes();
    const current = results[0].availabilityId;
    expect(items.map(({ availabilityId }) => availabilityId)).toEqual(Array(5).fill(current));
    expect(new Set([current, ...items.map(({ availability }) => availability.id)]).size).toBe(6);
  });

  test("endCursor advances over changes that do not match, a bounded stretch at a time", async () => {
    const service = await startService(await newDatabase());
    await service.ingest(nodeEvent("OTHER", 0, 1));
    await service.sql(`INSERT INTO change SELECT n, token, key, product_id, record, NULL, NULL, committed_at
      FROM change, generate_series(2, 150000) AS n`);
    await service.sql("UPDATE log_bound SET position = 150000 WHERE name = 'head'");
    await service.ingest(nodeEvent("RARE", 0, 7, { shipNode: "YORK" }));

    const first = await service.changes({ shipNodes: ["YORK"] });
    expect(first).toMatchObject({ items: [], pageInfo: { hasNextPage: true } });
    const second = await service.changes({ shipNodes: ["YORK"], after: first.pageInfo.endCursor });
    expect([quantities(second.items), second.pageInfo.hasNextPage]).toEqual([[7], false]);
    // A product has its own index, so its history needs no such steps.
    expect(quantities((await service.changes({ productIds: ["RARE"] })).items)).toEqual([7]);
    expect((await service.changes({ productIds: ["NONE"] })).pageInfo).toEqual({
      hasNextPage: false,
      endCursor: second.headCursor,
    });
  });

  test("pruning takes expired changes in steps, and only their cursors expire", async () => {
    const service = await startService(await newDatabase());
    const empty = await service.headCursor();
    await service.ingest(countingEvents("A", 6000));
    const floor = await service.headCursor();
    await service.ingest(countingEvents("A", 2, 6001));
    await service.sql(
      "UPDATE change SET committed_at = committed_at - interval '8 days' WHERE position <> 6001",
    );

    const prune = () => pruneChanges(service.app.services.database, 7 * 86_400_000);
    expect([await prune(), await prune(), await prune()]).toEqual([true, false, false]);
    // Only a prefix goes: 6002 is old enough, but comes after one that is not.
    expect(quantities((await service.changes()).items)).toEqual([6001, 6002]);
    expect(quantities(await service.subscribe({ after: floor }).received(2))).toEqual([6001, 6002]);
    await expect(service.changes({ after: empty })).rejects.toMatchObject({
      code: "CURSOR_EXPIRED",
    });
    expect(await service.subscribe({ after: empty }).failure()).toBe("CURSOR_EXPIRED");
  });

  test("the retention setting empties the log, and spares records and quiet subscribers", async () => {
    const service = await startService({
      ...(await newDatabase()),
      CHANGE_RETENTION_DAYS: "0.00001",
    });
    const subscription = await service.subscribeLive({ productIds: ["QUIET"] });
    await service.ingest(range(3).map((n) => nodeEvent("A", n, n)));
    await expect.poll(async () => (await service.changes()).items).toEqual([]);
    await service.ingest(nodeEvent("QUIET", 0, 4));
    expect(quantities(await subscription.received(1))).toEqual([4]);
    expect(await service.quantity("A")).toBe(2);
  });

  test("a cursor of another database has expired, and a malformed one is bad input", async () => {
    const [service, other] = [
      await startService(await newDatabase()),
      await startService(await newDatabase({ migrated: false })),
    ];
    const foreign = [await other.headCursor()];
    await service.ingest(nodeEvent("A", 1, 1));
    for (const event of countingEvents("A", 2)) {
      await other.ingest(event);
      foreign.push(await other.headCursor());
    }
    const cases = [
      ...foreign.map((after) => [after, "CURSOR_EXPIRED"]),
      ...["", "junk", "1", `${"9".repeat(30)}-00ff00ff00ff`].map((after) => [
        after,
        "BAD_USER_INPUT",
      ]),
    ];
    for (const [after, code] of cases) {
      await expect(service.changes({ after })).rejects.toMatchObject({ code });
      await expect(service.changes({ after, newestFirst: true })).rejects.toMatchObject({ code });
      expect(await service.subscribe({ after }).failure()).toBe(code);
    }
  });
});
