import { beforeAll, expect, test } from "vitest";
import { codeOf } from "../support/client.js";
import { describeBoth } from "../support/databases.js";
import { at, networkEvent, newProduct, nodeEvent, range } from "../support/events.js";
import { runCommand } from "../support/process.js";
import { RETIRE, retire } from "../support/retire.js";
import { startReplicaForScans } from "../support/scans.js";
import { startService } from "../support/service.js";

const CHANGE = `previousSellableQuantity transition availability { retired computeTs eventId inStock
  itemAttributes currentAvailability { fromTs toTs availableQuantity } futureAvailability { toTs } }`;

const itemsOf = async (client, field, selection = "") =>
  (await client.query(`{ ${field} { items ${selection} } }`)).items;

describeBoth("retiring", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });
  const history = (id) => itemsOf(service, `changes(productIds: ["${id}"])`, `{ ${CHANGE} }`);

  test("counts by default, and then withdraws only what was computed before the moment", async () => {
    const id = newProduct();
    await service.ingest(
      nodeEvent(id, 1, 12, { shipNode: "CLOSED" }),
      nodeEvent(id, 0, 0, { shipNode: "EMPTY", computeTs: "2026-06-01T08:00:04.999999Z" }),
      nodeEvent(id, 5, 3, { shipNode: "OPEN" }),
      networkEvent(id, 1, 40),
    );
    const head = await service.headCursor();
    const byDefault = `mutation { retireAvailability(computedBefore: "${at(5)}", productIds: ["${id}"]) {
      count inStockCount pageInfo { hasNextPage } } }`;
    const counts = { count: 3, inStockCount: 2 };
    expect(await service.query(byDefault)).toEqual({ ...counts, pageInfo: { hasNextPage: false } });
    expect(await service.headCursor()).toBe(head);
    expect(await retire(service, at(5), { productIds: [id] })).toMatchObject(counts);

    const own = `productIds: ["${id}"]`;
    const open = [{ shipNode: "OPEN", retired: false }];
    for (const args of [own, `${own}, maxQuantity: 3`, 'shipNodes: ["CLOSED", "EMPTY", "OPEN"]']) {
      expect(await itemsOf(service, `nodeAvailability(${args})`, "{ shipNode retired }")).toEqual(
        open,
      );
    }
    expect(await itemsOf(service, `nodeAvailability(${own}, inStock: false)`, "{ id }")).toEqual(
      [],
    );
    expect(await itemsOf(service, `networkAvailability(${own})`, "{ id }")).toEqual([]);
    expect(await service.query(`{ nodeTotals(${own}) { nodeCount sellableQuantity } }`)).toEqual([
      { nodeCount: 1, sellableQuantity: 3 },
    ]);
    const snapshot = service.subscribe({ productIds: [id], snapshot: true });
    expect(await snapshot.received(1)).toMatchObject([{ cursor: await service.headCursor() }]);

    expect(await itemsOf(service, `productIds(prefix: "${id}")`)).toEqual([id]);
    await retire(service, at(6), { productIds: [id] });
    expect(await itemsOf(service, `productIds(prefix: "${id}")`)).toEqual([]);
  });

  test("is logged and pushed as one endless zero, which keeps the attributes", async () => {
    const id = newProduct();
    const itemAttributes = { glaze: "blue" };
    const futureAvailability = [{ availableQuantity: 40, fromTs: at(99) }];
    await service.ingest({
      ...nodeEvent(id, 1, 12, { itemAttributes, futureAvailability }),
      id: "e",
    });
    const socket = await service.openSocket();
    const after = await service.headCursor();
    socket.start(`subscription { availabilityChanged(after: "${after}") { ${CHANGE} } }`);
    await service.ingest(nodeEvent(id, 2, 11, { itemAttributes }));
    await expect.poll(() => socket.pushed).toHaveLength(1);

    await retire(service, at(5), { productIds: [id] });
    const change = {
      previousSellableQuantity: 11,
      transition: "OUT_OF_STOCK",
      availability: {
        retired: true,
        computeTs: "2026-06-01T08:00:04.999999Z",
        eventId: null,
        inStock: false,
        itemAttributes,
        currentAvailability: { fromTs: null, toTs: null, availableQuantity: 0 },
        futureAvailability: [],
      },
    };
    await expect.poll(() => socket.pushed[1]).toEqual(change);
    expect((await history(id)).slice(2)).toEqual([change]);
  });

  test("a later one raises the marker in silence, and only a fresh event undoes it", async () => {
    const id = newProduct();
    const own = { productIds: [id] };
    await service.ingest(nodeEvent(id, 1, 12));
    await retire(service, at(5), own);
    for (const [second, dryRun] of [
      [9, true],
      [5, false],
      [9, false],
      [3, false],
    ]) {
      expect(await retire(service, at(second), { ...own, dryRun })).toMatchObject({ count: 0 });
    }
    expect(await history(id)).toHaveLength(2);

    const justBefore = "2026-06-01T08:00:08.999999Z";
    const late = [nodeEvent(id, 7, 4), nodeEvent(id, 0, 0, { computeTs: justBefore })];
    const stale = {
      outcome: "STALE",
      reason: `the record is retired up to the computeTs ${justBefore}`,
    };
    expect((await service.ingest(late)).results).toMatchObject([stale, stale]);
    expect(await service.quantity(id)).toBeUndefined();

    const first = nodeEvent(id, 1, 2, { shipNode: "NEW" });
    expect(await service.outcomes(nodeEvent(id, 9, 6), first)).toEqual(["ACCEPTED", "ACCEPTED"]);
    expect(await service.quantity(id)).toBe(6);
    expect((await history(id))[2]).toMatchObject({
      previousSellableQuantity: 0,
      transition: "BACK_IN_STOCK",
      availability: { retired: false },
    });
  });

  test("refuses the future, a foreign cursor, and more than two steps in a document", async () => {
    const future = new Date(Date.now() + 60_000).toISOString();
    for (const variables of [
      { computedBefore: future },
      { computedBefore: at(0), after: "junk" },
    ]) {
      expect(codeOf(await service.request(RETIRE, variables))).toBe("BAD_USER_INPUT");
    }
    const calls = range(3).map(
      (n) => `a${n}: retireAvailability(computedBefore: "${at(0)}") { count }`,
    );
    expect(codeOf(await service.request(`mutation { ${calls.join(" ")} }`))).toBe("LIMIT_EXCEEDED");
  });

  test("the command counts, retires with --apply, and names what is wrong", async () => {
    const [id, other] = [newProduct(), newProduct()];
    const stock = { tenantId: "T", unitOfMeasure: "EACH", productClass: "NEW", segmentType: "S" };
    const unlike = [...Object.keys(stock), "segment", "shipNode", "deliveryMethod", "productId"];
    await service.ingest(
      nodeEvent(id, 1, 5, stock),
      nodeEvent(other, 1, 0, stock),
      networkEvent(id, 1, 5, stock),
      unlike.map((field) => nodeEvent(id, 1, 5, { ...stock, [field]: "OTHER" })),
    );
    const run = (...args) => runCommand(["retire", "--url", service.url, ...args]).exited;
    const flags = `--before ${at(2)} --product ${id} --product ${other} --ship-node LEEDS --tenant T
      --distribution-group UK-WEB --scope Node --delivery-method shp --unit-of-measure EACH
      --product-class NEW --segment-type S --segment=`.split(/\s+/);
    expect(await run(...flags)).toMatchObject({
      code: 0,
      stdout: "Would retire 2 records (1 in stock). Add --apply to do it.\n",
    });
    expect(await run(...flags, "--apply")).toMatchObject({
      code: 0,
      stdout: "Retired 2 records (1 in stock).\n",
    });
    expect(await service.quantity(other)).toBeUndefined();

    for (const [args, cause] of [
      [["--before", "2026-06-01 08:00"], "--before must be a timestamp with an offset"],
      [["--before", "2999-01-01T00:00Z", "--apply"], "in the future"],
      [[...flags, "--tenant", "U"], "only once"],
    ]) {
      expect(await run(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    }
  });
});

describeBoth("retiring many records", (newDatabase) => {
  const PRODUCTS = range(10_500).map((n) => `P${String(n).padStart(5, "0")}`);
  const TENANT = { tenantId: "T" };
  let env;
  let service;
  beforeAll(async () => {
    env = { ...(await newDatabase()), TENANT_READ_KEYS: "T=t", ADMIN_KEYS: "a" };
    service = await startService(env);
    const events = [
      ...PRODUCTS.flatMap((id) =>
        ["HULL", "YORK"].map((shipNode) => nodeEvent(id, 1, 1, { shipNode, ...TENANT })),
      ),
      ...["A", "B"].map((id) => networkEvent(id, 1, 0, TENANT)),
      ...["A", "Y", "Z"].map((id) => nodeEvent(id, 9, 1, { shipNode: "YORK", ...TENANT })),
    ];
    while (events.length > 0) await service.as("a").ingest(events.splice(0, 5000));
  });

  test.for([
    [{}, 21_002, 5],
    [{ filter: TENANT }, 21_002, 5],
    [{ scope: "NETWORK" }, 2, 1],
    [{ shipNodes: ["YORK", "HULL"] }, 21_000, 5],
    [{ shipNodes: ["YORK"], distributionGroupIds: ["UK-WEB"] }, 10_502, 3],
    [{ productIds: ["B", ...PRODUCTS.slice(0, 9)], shipNodes: ["HULL"] }, 9, 1],
    [{ filter: { deliveryMethods: ["PICK"] } }, 0, 5],
    [{ productIds: [] }, 0, 1],
  ])("meets each record of %j once, in bounded steps", async ([filters, count, steps]) => {
    const total = await retire(service.as("a"), at(5), { ...filters, dryRun: true });
    expect(total).toMatchObject({ count, steps });
  });

  test("lets ingest go on, and leaves pages full, as scans where the gap is long", async () => {
    const admin = service.as("a");
    const retiring = retire(admin, at(5));
    // The last product is reached last, so its fresh event comes first.
    await admin.ingest(nodeEvent("P10499", 9, 1, { shipNode: "YORK", ...TENANT }));
    expect(await retiring).toMatchObject({ count: 21_001, inStockCount: 20_999 });

    // Only a server has a pool to share out.
    const replica = env.DATABASE_URL && (await startReplicaForScans(env, (one) => one.as("a")));
    const unchecked = (ask) => ask();
    const { expectScan = unchecked, expectNoScan = unchecked } = replica ?? {};
    const live = ["A", "P10499", "Y", "Z"];
    const PAGE = "pageInfo { hasNextPage endCursor }";
    for (const key of ["a", "t"]) {
      const client = (replica ?? service).as(key);
      // A second page is a scan only where no index serves its filter.
      for (const [args, expectOfSecond] of [
        ["", expectNoScan],
        ['shipNodes: ["HULL", "YORK"]', key === "t" ? expectScan : expectNoScan],
        ["maxQuantity: 1", expectScan],
      ]) {
        const read = (page) =>
          client.query(`{ nodeAvailability(${page}, ${args}) { items { productId } ${PAGE} } }`);
        const first = await expectScan(() => read("first: 3"));
        const second = await expectOfSecond(() => read(`after: "${first.pageInfo.endCursor}"`));
        expect([...first.items, ...second.items].map(({ productId }) => productId)).toEqual(live);
        expect([
          first.items.length,
          first.pageInfo.hasNextPage,
          second.pageInfo.hasNextPage,
        ]).toEqual([3, true, false]);
      }
      const products = (args) => () => itemsOf(client, `productIds(${args})`);
      expect(await expectScan(products("first: 3"))).toEqual(live.slice(0, 3));
      expect(await expectNoScan(products('prefix: "P00"'))).toEqual([]);
      expect(await expectNoScan(products('prefix: "P1"'))).toEqual(["P10499"]);
      const snapshot = await expectNoScan(() => client.subscribe({ snapshot: true }).received(4));
      expect(snapshot.map(({ availability }) => availability.productId)).toEqual(live);
    }
  });
});
