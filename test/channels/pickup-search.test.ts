import { beforeAll, expect, test } from "vitest";
import { nodeEvent, range } from "../support/events.js";
import { startShop } from "./shop.js";

const QUERY = `query ($lines: [BasketStockInput!]!, $first: Int!) {
  pickupStores(lines: $lines, near: { latitude: 1, longitude: 0 }, withinKm: 20000, first: $first,
    onlyAvailable: true) { storeId basket { available lines { productId } } } }`;
const PRODUCTS = range(10).map((n) => `P${n}`);
const COMPLETE = [150, 1_234, 1_999];

const storesFile = (count) =>
  `shipNode,lat,lon\n${range(count)
    .map((n) => `S${n},${(1 + n / 1000).toFixed(3)},0`)
    .join("\n")}`;

let shop;
beforeAll(async () => {
  const channel = (storesFile) => ({ public: true, pickup: { storesFile } });
  shop = await startShop(
    { chain: channel("chain.csv"), vast: channel("vast.csv") },
    { files: { "chain.csv": storesFile(2_000), "vast.csv": storesFile(25_000) } },
  );
  // The hardest case: each store is short of one product, and neighbours of different ones.
  const events = range(2_000).flatMap((store) =>
    PRODUCTS.map((id, n) => {
      const quantity = n !== store % 10 ? 2 : Number(COMPLETE.includes(store));
      return nodeEvent(id, 0, quantity, { shipNode: `S${store}`, deliveryMethod: "PICK" });
    }),
  );
  while (events.length > 0) await shop.ingest(events.splice(0, 5_000));
});

let shoppers = 0;
function search(channel, productIds, { quantity = 1, first = 10 } = {}) {
  const lines = productIds.map((productId) => ({ productId, quantity }));
  const shopper = shop.on(channel).with({ "x-forwarded-for": `192.0.2.${++shoppers}` });
  return shopper.query(QUERY, { lines, first });
}

test("an anonymous shopper's 10 lines are found among 2,000 stores, nearest first", async () => {
  const basket = { available: true, lines: PRODUCTS.map((productId) => ({ productId })) };
  const stores = COMPLETE.map((n) => ({ storeId: `S${n}`, basket }));
  expect(await search("chain", PRODUCTS)).toEqual(stores);
  expect(await search("chain", PRODUCTS, { first: 1 })).toEqual(stores.slice(0, 1));
});

test("that no store has them is an answer too", async () => {
  expect(await search("chain", PRODUCTS, { quantity: 2 })).toEqual([]);
});

test("a product that no store has rules out 2,000 stores for a basket of 100 lines", async () => {
  expect(await search("chain", [...PRODUCTS, ...range(90).map((n) => `NONE${n}`)])).toEqual([]);
});

test("a search that cannot be finished is refused, and never cut short", async () => {
  await expect(search("vast", ["NONE"])).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  expect(await search("vast", PRODUCTS, { first: 1 })).toMatchObject([{ storeId: "S150" }]);
});
