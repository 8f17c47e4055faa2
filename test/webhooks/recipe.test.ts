import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Webhook } from "standardwebhooks";
import { beforeAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { defer, scratchFolder } from "../support/cleanup.js";
import { embeddedDatabase } from "../support/databases.js";
import { nodeEvent, range } from "../support/events.js";
import { freePort } from "../support/process.js";
import { caughtUp, QUICK, SECRET, webhookSettings } from "../support/receiver.js";
import { startService } from "../support/service.js";

const PAGE = readFileSync("docs/webhooks.md", "utf8");
const blockOf = (language) => new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "s").exec(PAGE)[1];

const waiting = new Map();
const told = [];
const tell = vi.fn((shopper, productId) => told.push(`${shopper} ${productId}`));
const waitlist = {
  products: () => [...waiting.keys()],
  shoppers: (productId) => [...waiting.get(productId)],
  remove: (shopper, productId) => waiting.get(productId).delete(shopper),
};
let service;
let url;
let listen;

beforeAll(async () => {
  const folder = scratchFolder();
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "recipe.mjs"), blockOf("js"));
  const { restockReceiver } = await import(join(folder, "recipe.mjs"));

  const port = await freePort();
  url = `http://127.0.0.1:${port}/`;
  const settings = webhookSettings(
    { mail: { ...parse(blockOf("yaml")).webhooks["restock-mail"], url } },
    { channels: { web: { public: true, tenantId: "BRAND-A" } } },
  );
  const env = { ...(await embeddedDatabase()), ...settings, CRM_WEBHOOK_SECRET: SECRET };
  service = (await startService({ ...env, ADMIN_KEYS: "k" }, Date.now, QUICK)).as("k");
  const channelUrl = `${service.url}/storefront/web`;
  listen = async (port, checkEveryMs) => {
    const server = restockReceiver({ secret: SECRET, channelUrl, waitlist, tell, checkEveryMs });
    await once(server.listen(port, "127.0.0.1"), "listening");
    defer(() => server.close().closeAllConnections());
  };
  await listen(port, 3_600_000);
});

const stock = (productId, quantities, data = {}) =>
  quantities.map((quantity, at) =>
    nodeEvent(productId, at, quantity, { tenantId: "BRAND-A", ...data }),
  );

async function noticesAfter(...events) {
  await service.ingest(...events);
  await caughtUp(service, "mail");
  return told.splice(0);
}

function post(message, secret) {
  const [body, now] = [JSON.stringify(message), new Date()];
  const headers = {
    "webhook-id": "msg_1",
    "webhook-timestamp": String(Math.floor(now / 1000)),
    "webhook-signature": new Webhook(secret).sign("msg_1", now, body),
  };
  return fetch(url, { method: "POST", headers, body });
}

test("a shopper is told once, however many stores and delivery methods come back", async () => {
  waiting.set("MUG", new Set(["ann", "bo"]));
  const events = range(80).flatMap((n) =>
    ["SHP", "PICK"].flatMap((deliveryMethod) =>
      stock("MUG", [0, 2], { shipNode: `STORE-${n}`, deliveryMethod }),
    ),
  );
  expect(await noticesAfter(events)).toEqual(["ann MUG", "bo MUG"]);
});

test("a restock that has sold out, or that the shop does not offer, tells nobody", async () => {
  waiting.set("PAN", new Set(["ann"])).set("POT", new Set(["bo"]));
  const reserved = { segmentType: "CHANNEL", segment: "TRADE" };
  expect(await noticesAfter(stock("PAN", [0, 1, 0]), stock("POT", [0, 9], reserved))).toEqual([]);
  expect(await noticesAfter(stock("PAN", [0, 1, 0, 1]))).toEqual(["ann PAN"]);
});

test("a notice that fails is sent by the retry, and the others are not repeated", async () => {
  waiting.set("JUG", new Set(["ann", "bo"]));
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  tell.mockImplementationOnce(tell.getMockImplementation());
  tell.mockRejectedValueOnce(new Error("No mail today"));
  expect(await noticesAfter(stock("JUG", [5]))).toEqual(["ann JUG", "bo JUG"]);
  expect(logged).toHaveBeenCalledOnce();
  logged.mockRestore();
});

test("a gap checks the whole list, but not when its signature is wrong", async () => {
  await noticesAfter(stock("CUP", [5]));
  for (const id of [...range(300).map(String), "CUP"]) waiting.set(id, new Set(["cy"]));
  const gap = { type: "availability.gap", data: {} };
  expect([(await post(gap, `whsec_${"A".repeat(32)}`)).status, told]).toEqual([401, []]);
  expect([(await post(gap, SECRET)).status, told]).toEqual([204, ["cy CUP"]]);
});

test("stock that arrives by the clock, with no change, is found by the timer", async () => {
  told.length = 0;
  waiting.clear();
  waiting.set("VASE", new Set(["di"]));
  const arrival = new Date(Date.now() + 1_500).toISOString();
  await service.ingest(
    nodeEvent("VASE", 0, 0, {
      tenantId: "BRAND-A",
      currentAvailability: { availableQuantity: 0, toTs: arrival },
      futureAvailability: [{ availableQuantity: 5, fromTs: arrival }],
    }),
  );
  await listen(0, 50);
  await expect.poll(() => told).toEqual(["di VASE"]);
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(arrival));
});
