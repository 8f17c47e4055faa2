import { beforeAll, expect, test } from "vitest";
import { startShop } from "../channels/shop.js";
import { nodeEvent } from "../support/events.js";

const [CAFE, KOLN, MUHLE] = ["CAF\u00c9", "K\u00d6LN", "M\u00dcHLE"];
const apart = (text) => text.normalize("NFD");

let shop;
let admin;
beforeAll(async () => {
  const pickup = { deliveryMethod: "SHP", storesFile: "stores.csv" };
  const web = { tenantId: apart(MUHLE), shipping: { shipNodes: [apart(KOLN)] }, pickup };
  const key = `${apart(MUHLE)}=bound`;
  shop = await startShop(
    { web },
    {
      env: { ADMIN_KEYS: "admin", TENANT_READ_KEYS: key, TENANT_INGEST_KEYS: key },
      files: { "stores.csv": `shipNode,lat,lon\n${apart(KOLN)},51,7\n` },
    },
  );
  admin = shop.as("admin");
  await admin.ingest(nodeEvent(CAFE, 1, 5, { shipNode: KOLN, tenantId: MUHLE }));
  await shop.as("bound").ingest(nodeEvent(apart(CAFE), 2, 3, { shipNode: apart(KOLN) }));
});

test.for([CAFE, apart(CAFE)])("two spellings are one record, which %j finds", async (id) => {
  const { data } = await shop.as("bound").request(
    `query ($id: String!, $node: String!) {
      nodeAvailability(productIds: [$id], shipNodes: [$node]) {
        items { productId shipNode tenantId sellableQuantity } }
      changes(productIds: [$id]) { items { previousSellableQuantity } }
      prefixed: productIds(prefix: $id) { items }
      searched: productIds(contains: $id) { items } }`,
    { id, node: apart(KOLN) },
  );
  expect(Object.values(data).map(({ items }) => items)).toEqual([
    [{ productId: CAFE, shipNode: KOLN, tenantId: MUHLE, sellableQuantity: 3 }],
    [{ previousSellableQuantity: null }, { previousSellableQuantity: 5 }],
    [CAFE],
    [CAFE],
  ]);
});

test("the storefront echoes each id as it was asked, and adds their lines up", async () => {
  const web = shop.on("web").as("bound");
  const ids = [apart(CAFE), CAFE];
  for (const storeId of [null, KOLN, apart(KOLN)]) {
    const expected = ids.map((productId) => ({ productId, storeId, quantity: 3 }));
    expect(await web.products(ids, storeId)).toMatchObject(expected);
    expect((await web.watch(ids, storeId)).latest()).toMatchObject(expected);
  }
  const { lines } = await web.basket(ids.map((id) => [id, 2]));
  expect(lines).toMatchObject(ids.map((productId) => ({ productId, status: "SHORT" })));
});

test("a live answer follows an event in the other spelling", async () => {
  const watching = await shop
    .on("web")
    .as("bound")
    .watch([apart("TH\u00c9")], apart(KOLN));
  await admin.ingest(nodeEvent("TH\u00c9", 1, 2, { shipNode: KOLN, tenantId: MUHLE }));
  await watching.saw(null, 2);
});

test("an event's own id stays as it was sent", async () => {
  const { results } = await admin.ingest({ ...nodeEvent("MUG", 1, 1), id: apart(CAFE) });
  expect(results[0].eventId).toBe(apart(CAFE));
});
