import { writeFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { describeBoth } from "../support/databases.js";
import { at, networkEvent, newProduct, nodeEvent, range } from "../support/events.js";
import { retire } from "../support/retire.js";
import { span, startShop, windows } from "./shop.js";
import { setVariants, storesFile } from "./stored/feed.js";

const EXPLAIN = `query ($channel: String!, $productId: String!, $storeId: String) {
  explainStock(channel: $channel, productId: $productId, storeId: $storeId) {
    level quantity availableFrom reason message
    records { status availability { productId shipNode tenantId sellableQuantity } } } }`;
const RIGHT = { tenantId: "A", unitOfMeasure: "EACH", productClass: "NEW" };

describeBoth("why that is the answer", (newDatabase) => {
  let admin;
  let shop;
  beforeAll(async () => {
    const channels = {
      web: { ...RIGHT, maxAgeSeconds: 90, shipping: { shipNodes: ["LEEDS", "YORK"] } },
      group: { tenantId: "A", shipping: { distributionGroupId: "UK" } },
      any: { tenantId: "A" },
    };
    const env = { ...(await newDatabase()), ADMIN_KEYS: "admin", TENANT_READ_KEYS: "A=a-key" };
    shop = await startShop(channels, { env });
    admin = shop.as("admin");
  });

  async function explain(channel, productId, storeId = null, client = admin) {
    const explanation = await client.query(EXPLAIN, { channel, productId, storeId });
    const { level, quantity, availableFrom } = explanation;
    const shown = await shop.on(channel).with(admin.headers).product(productId, storeId);
    expect(shown).toMatchObject({ level, quantity, availableFrom });
    return { ...explanation, statuses: explanation.records.map(({ status }) => status) };
  }

  test.each([
    [
      { tenantId: "B" },
      "NO_MATCHING_RECORD",
      "OTHER_TENANT",
      `tenantId "B" where the channel's tenantId is "A"`,
    ],
    [
      { deliveryMethod: "SHIP" },
      "NO_MATCHING_RECORD",
      "OTHER_DELIVERY_METHOD",
      'shipping.deliveryMethod is "SHP"',
    ],
    [{ shipNode: "HULL" }, "NO_MATCHING_RECORD", "OTHER_LOCATION", "shipping.shipNodes"],
    [
      { unitOfMeasure: "each" },
      "NO_MATCHING_RECORD",
      "OTHER_UNIT",
      `"each" where the channel's unitOfMeasure is "EACH"`,
    ],
    [{ productClass: null }, "NO_MATCHING_RECORD", "OTHER_CLASS", "has no productClass"],
    [{ segment: "TRADE" }, "NO_MATCHING_RECORD", "OTHER_SEGMENT", "segment is unset"],
    [windows(span(null, 60, 5)), "NO_FIGURE", "NO_WINDOW", '"LEEDS" has no window'],
    [{ computeTs: at(5) }, "NO_FIGURE", "TOO_OLD", "maxAgeSeconds, 90"],
    [{}, "COUNTED", "COUNTED", 'The record at the node "LEEDS" gives 5.'],
  ])("a record with %j is %s", async (data, reason, status, words) => {
    const id = newProduct();
    await admin.ingest(nodeEvent(id, 50, 5, { ...RIGHT, ...data }));
    expect(await explain("web", id)).toMatchObject({
      reason,
      statuses: [status],
      message: expect.stringContaining(words),
    });
  });

  test("no record, mixed units, a retirement, a silent node and a wrong group each have their reason", async () => {
    const [missing, mixed, retired, silent, grouped] = range(5).map(newProduct);
    await admin.ingest(
      ["EACH", "CASE"].map((unitOfMeasure) =>
        nodeEvent(mixed, 50, 5, { tenantId: "A", unitOfMeasure }),
      ),
      nodeEvent(retired, 50, 5, RIGHT),
      nodeEvent(silent, 50, 0, { ...RIGHT, shipNode: "HULL", ...windows(span(null, 60, 0)) }),
      nodeEvent(silent, 50, 0, { ...RIGHT, ...windows(span(null, 60, 5)) }),
      nodeEvent(silent, 50, 0, { ...RIGHT, shipNode: "YORK" }),
      networkEvent(grouped, 50, 5, RIGHT),
    );
    await retire(admin, at(60), { productIds: [retired] });
    for (const [channel, id, reason, words] of [
      ["any", missing, "NO_RECORD", missing],
      ["any", mixed, "MIXED_RECORDS", "set unitOfMeasure on the channel"],
      ["any", retired, "RETIRED", "retired"],
      ["any", silent, "NO_FIGURE", '"LEEDS" last had stock'],
      [
        "group",
        grouped,
        "NO_MATCHING_RECORD",
        `"UK-WEB", is not of the channel's shipping.distributionGroupId, "UK"`,
      ],
    ]) {
      expect(await explain(channel, id)).toMatchObject({
        reason,
        message: expect.stringContaining(words),
      });
    }
    expect((await explain("any", silent)).statuses).toEqual(["COUNTED", "NO_WINDOW", "NO_WINDOW"]);
  });

  test("it lists up to 1,000 records, those that count first, and a parent's best variant's", async () => {
    const [style, small, large] = range(3).map(newProduct);
    const atStore = (n) =>
      nodeEvent(large, 50, n, { ...RIGHT, shipNode: `A${n}`, deliveryMethod: "PICK" });
    await admin.ingest(
      range(1_100).map(atStore),
      nodeEvent(large, 50, 500, RIGHT),
      nodeEvent(small, 50, 1, RIGHT),
    );
    const { records, message } = await explain("web", large);
    expect([records.length, records[0], message]).toMatchObject([
      1_000,
      { status: "COUNTED", availability: { sellableQuantity: 500 } },
      expect.stringContaining("10 or more"),
    ]);
    const pickup = await explain("web", large, "A2");
    expect([pickup.quantity, ...pickup.statuses.slice(0, 2)]).toEqual([
      2,
      "COUNTED",
      "OTHER_LOCATION",
    ]);

    await setVariants(admin, { [style]: [small, large] }, { tenantId: "A" });
    const parent = await explain("web", style);
    expect(parent).toMatchObject({
      reason: "FROM_VARIANTS",
      quantity: 10,
      message: expect.stringContaining(large),
    });
    expect(parent.records[0].availability.productId).toBe(large);
  });

  test("a sold-out parent names the variant whose date it gives", async () => {
    const [style, never, late, soon] = range(4).map(newProduct);
    const dueAt = (id, second) =>
      nodeEvent(id, 50, 0, {
        ...RIGHT,
        currentAvailability: { availableQuantity: 0, toTs: at(second) },
        futureAvailability: [{ fromTs: at(second), toTs: at(9_000), availableQuantity: 5 }],
      });
    await admin.ingest(nodeEvent(never, 50, 0, RIGHT), dueAt(late, 300), dueAt(soon, 200));
    await setVariants(admin, { [style]: [never, late, soon] }, { tenantId: "A" });
    expect(await explain("web", style)).toMatchObject({
      availableFrom: at(200),
      message: expect.stringContaining(soon),
    });
  });

  test("the nearest record is the channel's own tenant's, where it has any", async () => {
    const id = newProduct();
    await admin.ingest(
      nodeEvent(id, 50, 5, { ...RIGHT, tenantId: "B" }),
      nodeEvent(id, 50, 5, { ...RIGHT, deliveryMethod: "VAN", unitOfMeasure: "CASE" }),
    );
    expect((await explain("web", id)).message).toContain('"VAN"');
  });

  test("a bound caller learns nothing of another tenant's records", async () => {
    const id = newProduct();
    const before = await explain("web", id, null, shop.as("a-key"));
    await admin.ingest(nodeEvent(id, 50, 5, { ...RIGHT, tenantId: "B" }));
    expect(await explain("web", id, null, shop.as("a-key"))).toEqual(before);
  });

  test("an event's id finds its change or its dead letter, and a product its dead letters", async () => {
    const [id, other] = [`CAFÉ/${newProduct()}`, newProduct()];
    const event = (eventId, productId, data) => ({
      ...nodeEvent(productId, 1, 5, data),
      id: eventId,
    });
    const body = JSON.stringify([
      event('e"1', other),
      event("e2", newProduct(), { itemAttributes: ['e"1', 1] }),
      event("e3.*", id, { computeTs: "never" }),
      event(404, other, { computeTs: "never", shipNode: id }),
    ]);
    await admin.post("/events", body);
    writeFileSync(
      shop.inbox("cut.json"),
      String.raw`{"id": "cut", "data": {"productId": "CAF\u00c9\/${id.slice(5)}", `,
    );

    const changesOf = async (eventId) =>
      (
        await admin.query(
          "query ($eventId: String) { changes(eventId: $eventId) { items { availability { productId } } } }",
          { eventId },
        )
      ).items;
    expect(await changesOf('e"1')).toEqual([{ availability: { productId: other } }]);
    expect(await changesOf("e3.*")).toEqual([]);
    const lettersOf = async (variables) => {
      const query = `query ($eventId: String, $productId: String) {
        deadLetters(eventId: $eventId, productId: $productId) { items { body } } }`;
      return (await admin.query(query, variables)).items.map(
        ({ body }) => /"id": ?"?([^",}]+)/.exec(body)[1],
      );
    };
    expect(await lettersOf({ eventId: "e3.*" })).toEqual(["e3.*"]);
    expect(await lettersOf({ eventId: "404" })).toEqual(["404"]);
    expect(await lettersOf({ eventId: "e3" })).toEqual([]);
    await expect.poll(() => lettersOf({ productId: id })).toEqual(["e3.*", "cut"]);
  });

  test("a channel's problems name each id that matches no record, and are logged once", async () => {
    const channels = {
      web: { tenantId: "A", unitOfMeasure: "each", pickup: { storesFile: "stores.csv" } },
      brand: { tenantId: "b" },
      right: { tenantId: "A", unitOfMeasure: "EACH" },
    };
    const env = { ...(await newDatabase()), ADMIN_KEYS: "admin", TENANT_READ_KEYS: "b=b-key" };
    const service = await startShop(channels, {
      env,
      files: { "stores.csv": storesFile("42", "LEEDS") },
    });
    const problems = async (key = "admin") =>
      (await service.as(key).query("{ channels { problems } }")).map((channel) => channel.problems);
    expect(await problems()).toEqual([[], [], []]);

    const ingest = (data) =>
      service.as("admin").ingest(data.map((one) => nodeEvent("MUG", 1, 5, { ...RIGHT, ...one })));
    await ingest([
      {},
      { shipNode: "0042", deliveryMethod: "PICK" },
      { tenantId: "B", shipNode: "42" },
    ]);
    const store = 'pickup.storesFile has "42", which matches no record. Did you mean "0042"?';
    const tenant = 'tenantId has "b", which matches no record.';
    expect(await problems()).toEqual([
      ['unitOfMeasure has "each", which matches no record. Did you mean "EACH"?', store],
      [`${tenant} Did you mean "B"?`],
      [],
    ]);
    expect(await problems("b-key")).toEqual([[tenant]]);
    await ingest([{ unitOfMeasure: "each" }]);
    expect((await problems())[0]).toEqual([store]);
    expect(service.logged.filter(({ msg }) => msg.includes(store))).toMatchObject([
      { channel: "web" },
    ]);
  });
});
