import { beforeAll, beforeEach, expect, test } from "vitest";
import { describeBoth } from "../../support/databases.js";
import { at, nodeEvent, range } from "../../support/events.js";
import { span, startShop, windows } from "../shop.js";
import { brief, Poller, QUICK_FOLLOWERS, settled, setVariants, storesFile } from "./feed.js";

const LIST = `query ($channel: String! = "web", $storeId: String, $levels: [ProductStockLevel!],
  $contains: String, $parents: Boolean! = true, $variants: Int! = 0, $first: Int! = 100, $after: String) {
  channelStockByProduct(channel: $channel, storeId: $storeId, levels: $levels, contains: $contains,
    parents: $parents, variants: $variants, first: $first, after: $after) {
    items { productId storeId level quantity variantCount variants { productId level quantity } }
    pageInfo { hasNextPage endCursor } } }`;

describeBoth("a channel's answers by product", (newDatabase) => {
  let shop;
  const pick = (productId, shipNode, quantity) =>
    nodeEvent(productId, 1, quantity, { shipNode, deliveryMethod: "PICK" });
  beforeAll(async () => {
    const channels = {
      web: { pickup: { storesFile: "stores.csv" } },
      bare: {},
      big: { tenantId: "BIG", pickup: { storesFile: "stores.csv" } },
    };
    const files = { "stores.csv": storesFile("YORK", "BATH", "LEEDS") };
    shop = await startShop(channels, { env: await newDatabase(), files, times: QUICK_FOLLOWERS });
    await shop.ingest(
      [nodeEvent("CAFÉ", 1, 50), nodeEvent("TEE-S", 1, 0), nodeEvent("TEE-M", 1, 2)],
      [pick("CAFÉ", "BATH", 1), pick("CAFÉ", "LEEDS", 0), pick("CAFÉ", "YORK", 20)],
      [pick("CAFÉ 2", "BATH", 4), pick("MUG", "YORK", 5), pick("TEE-S", "LEEDS", 3)],
    );
    await setVariants(shop, { TEE: ["TEE-S", "TEE-M", "TEE-L"] });
  });
  beforeEach(() => settled(shop));

  async function pages(variables) {
    const all = [];
    for (let page = null; page?.pageInfo.hasNextPage ?? true; ) {
      page = await shop.query(LIST, { ...variables, after: page?.pageInfo.endCursor });
      all.push(page.items.map(brief));
    }
    return all;
  }

  test.each([
    [{ storeId: "BATH" }, ["CAFÉ@BATH LOW_STOCK 1", "CAFÉ 2@BATH IN_STOCK 4"]],
    [{ storeId: "YORK" }, ["CAFÉ@YORK IN_STOCK 10", "MUG@YORK IN_STOCK 5"]],
    [
      { storeId: "LEEDS" },
      ["CAFÉ@LEEDS OUT_OF_STOCK 0", "TEE@LEEDS LOW_STOCK 3", "TEE-S@LEEDS LOW_STOCK 3"],
    ],
    [{ storeId: "LEEDS", levels: ["LOW_STOCK"], parents: false }, ["TEE-S@LEEDS LOW_STOCK 3"]],
    [{ levels: ["LOW_STOCK"] }, ["TEE LOW_STOCK 2", "TEE-M LOW_STOCK 2"]],
    [{ contains: "cafe" }, ["CAFÉ IN_STOCK 10"]],
    [{ parents: false }, ["CAFÉ IN_STOCK 10", "TEE-M LOW_STOCK 2", "TEE-S OUT_OF_STOCK 0"]],
  ])("%j lists only its own, whatever the size of a page", async (variables, expected) => {
    expect(await pages(variables)).toEqual([expected]);
    expect((await pages({ ...variables, first: 1 })).flat()).toEqual(expected);
  });

  test("a parent comes with its first variants' answers at the same place", async () => {
    const style = async (variables) => {
      const { items } = await shop.query(LIST, { contains: "tee", first: 1, ...variables });
      return [items[0].variantCount, ...items[0].variants.map(brief)];
    };
    expect(await style({})).toEqual([3]);
    expect(await style({ variants: 2 })).toEqual([3, "TEE-S OUT_OF_STOCK 0", "TEE-M LOW_STOCK 2"]);
    expect(await style({ variants: 9, storeId: "LEEDS" })).toEqual([
      3,
      "TEE-S LOW_STOCK 3",
      "TEE-M UNKNOWN null",
      "TEE-L UNKNOWN null",
    ]);
  });

  test.each([
    [{ storeId: "HULL" }, 'no store "HULL"'],
    [{ storeId: "BATH", channel: "bare" }, "no pickup.storesFile"],
    [{ variants: -1 }, "0 or more"],
    [{ variants: 1_001, first: 1 }, "limit for variants"],
    [{ variants: 100 }, "rows in a page"],
  ])("%j is refused", async (variables, words) => {
    expect((await shop.request(LIST, variables)).errors[0].message).toContain(words);
  });

  test("a rare match is found a bounded stretch at a time", async () => {
    await settled(shop, "big");
    await shop.sql(`
      INSERT INTO channel_answer (channel_id, is_store, position, level_position, changed_at,
        level_changed_at, product_id, store_id, level, token, timeline)
      SELECT id, store <> '', n, n, now(), now(), 'P' || (100000 + n), store,
        CASE WHEN n = count THEN 'OUT_OF_STOCK' ELSE 'UNKNOWN' END, 'a', ''
      FROM channel, (VALUES ('', 50001), ('BATH', 5001)) AS places (store, count), generate_series(1, count) AS n
      WHERE name = 'big'`);
    const rare = { channel: "big", levels: ["OUT_OF_STOCK"] };
    expect(await pages(rare)).toEqual([[], ["P150001 OUT_OF_STOCK null"]]);
    expect(await pages({ ...rare, storeId: "BATH" })).toEqual([
      [],
      ["P105001@BATH OUT_OF_STOCK null"],
    ]);
  });

  test("a channel's stores come in the order of its file", async () => {
    const query = `query ($after: String) {
      channelStores(channel: "web", first: 2, after: $after) { items { shipNode } pageInfo { endCursor } } }`;
    const first = await shop.query(query);
    const second = await shop.query(query, { after: first.pageInfo.endCursor });
    const ids = [...first.items, ...second.items].map(({ shipNode }) => shipNode);
    expect(ids).toEqual(["YORK", "BATH", "LEEDS"]);
    expect((await shop.request(query, { after: "HULL" })).errors[0].message).toContain("cursor");
  });

  test("headCursor starts the feed now, and an explanation says when the clock next changes it", async () => {
    const poller = new Poller(shop);
    const head = '{ channelStock(channel: "web", first: 1) { headCursor } }';
    poller.after = (await shop.query(head)).headCursor;
    const until = (second) => windows(span(null, second, 9));
    await shop.ingest(
      nodeEvent("VASE-S", 1, 9, until(300)),
      range(2).map((n) => nodeEvent("VASE-S", 1, 9, { deliveryMethod: `X${n}`, ...until(400) })),
      nodeEvent("VASE-M", 1, 1, windows(span(null, 200, 1))),
    );
    expect((await poller.news()).sort()).toEqual(["VASE-M LOW_STOCK 1", "VASE-S IN_STOCK 9"]);

    await setVariants(shop, { VASE: ["VASE-S", "VASE-M"] });
    const explain = (productId) =>
      shop.query(
        `query ($productId: String!) { explainStock(channel: "web", productId: $productId, first: 2) {
          validUntil recordCount records { status } variants { productId quantity } } }`,
        { productId },
      );
    expect(await explain("CAFÉ")).toMatchObject({ validUntil: null, variants: [] });
    expect(await explain("VASE-S")).toMatchObject({ validUntil: at(300) });
    expect(await explain("VASE")).toEqual({
      validUntil: at(200),
      recordCount: 3,
      records: [{ status: "COUNTED" }, { status: "OTHER_DELIVERY_METHOD" }],
      variants: [
        { productId: "VASE-S", quantity: 9 },
        { productId: "VASE-M", quantity: 1 },
      ],
    });
  });
});
