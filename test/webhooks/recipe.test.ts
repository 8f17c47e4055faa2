import { once } from "node:events";
import { beforeAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { anyDatabase, span, testClock, windows } from "../channels/shop.js";
import { QUICK_FOLLOWERS, settled } from "../channels/stored/feed.js";
import { blockWith, importCode } from "../docs/manual.js";
import { defer } from "../support/cleanup.js";
import { nodeEvent, range } from "../support/events.js";
import { freePort } from "../support/process.js";
import { caughtUp, QUICK, SECRET, webhookSettings, webhookStatus } from "../support/receiver.js";
import { startService } from "../support/service.js";

const clock = testClock();
const index = new Map();
const waiting = new Map();
const told = [];
const tell = vi.fn((shopper, productId) => told.push(`${shopper} ${productId}`));
const waitlist = {
  shoppers: (productId) => [...(waiting.get(productId) ?? [])],
  remove: (shopper, productId) => waiting.get(productId).delete(shopper),
};
const urls = {};
let service;

beforeAll(async () => {
  const { searchReceiver, restockReceiver } = await importCode(
    blockWith("docs/answers.md", "function stockReceiver"),
    blockWith("docs/answers.md", "function searchReceiver"),
    blockWith("docs/answers.md", "function restockReceiver"),
  );
  const update = (documents) => {
    for (const { id, inStock } of documents) index.set(id, inStock);
  };
  const servers = {
    "search-index": searchReceiver({ secret: SECRET, index: { update } }),
    "restock-mail": restockReceiver({ secret: SECRET, waitlist, tell }),
  };
  const { webhooks } = parse(blockWith("docs/answers.md", "restock-mail:"));
  for (const [name, server] of Object.entries(servers)) {
    const port = await freePort();
    await once(server.listen(port, "127.0.0.1"), "listening");
    defer(() => server.close().closeAllConnections());
    urls[name] = `http://127.0.0.1:${port}/`;
    webhooks[name].url = urls[name];
  }
  const config = webhookSettings(webhooks, { channels: { "uk-web": {} } });
  const env = { ...(await anyDatabase()), ...config, SEARCH_SECRET: SECRET, CRM_SECRET: SECRET };
  service = await startService(env, clock.now, { ...QUICK, ...QUICK_FOLLOWERS });
});

const stock = (productId, quantity, data = {}) =>
  nodeEvent(productId, clock.second, quantity, data);

/** Lets `seconds` pass after the events, and gives who has been told. */
async function noticesAfter(events, seconds = 60) {
  await service.ingest(events);
  await settled(service, "uk-web");
  clock.second += seconds;
  await settled(service, "uk-web");
  for (const name of Object.keys(urls)) await caughtUp(service, name);
  return told.splice(0);
}

test("a shopper is told once, however many nodes come back", async () => {
  waiting.set("MUG", new Set(["ann", "bo"]));
  const events = range(80).map((n) => stock("MUG", 2, { shipNode: `STORE-${n}` }));
  expect(await noticesAfter(events)).toEqual(["ann MUG", "bo MUG"]);
  expect(index.get("MUG")).toBe(true);
});

test("a restock that soon sells out, or that the shop does not offer, tells nobody", async () => {
  waiting.set("PAN", new Set(["ann"])).set("POT", new Set(["bo"]));
  const reserved = { segmentType: "CHANNEL", segment: "TRADE" };
  expect(await noticesAfter([stock("PAN", 1), stock("POT", 9, reserved)], 30)).toEqual([]);
  expect([index.get("PAN"), index.get("POT")]).toEqual([true, undefined]);
  expect(await noticesAfter([stock("PAN", 0)])).toEqual([]);
  expect(index.get("PAN")).toBe(false);
  expect(await noticesAfter([stock("PAN", 1)])).toEqual(["ann PAN"]);
});

test("stock that comes and goes by the clock reaches both", async () => {
  waiting.set("VASE", new Set(["di"]));
  const [arrives, ends] = [clock.second + 100, clock.second + 300];
  const event = stock("VASE", 0, windows(span(null, arrives, 0), span(arrives, ends, 5)));
  expect([await noticesAfter([event], 1), index.get("VASE")]).toEqual([[], false]);
  expect([await noticesAfter([], 100), index.get("VASE")]).toEqual([[], true]);
  expect(await noticesAfter([])).toEqual(["di VASE"]);
  expect([await noticesAfter([], 200), index.get("VASE")]).toEqual([[], false]);
});

test("a notice that fails is sent by the retry, and the others are not repeated", async () => {
  waiting.set("JUG", new Set(["ann", "bo"]));
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  defer(() => logged.mockRestore());
  tell.mockImplementationOnce(tell.getMockImplementation());
  tell.mockRejectedValueOnce(new Error("No mail today"));
  expect(await noticesAfter([stock("JUG", 5)])).toEqual(["ann JUG", "bo JUG"]);
  expect(logged).toHaveBeenCalledOnce();
});

test("a replayed backlog sends no mail for stock that has gone since", async () => {
  waiting.set("CUP", new Set(["cy"]));
  const fiveHoursAgo = stock("CUP", 2);
  clock.second += 5 * 3_600;
  await service.ingest(fiveHoursAgo);
  await settled(service, "uk-web");
  clock.second += 60;
  await expect
    .poll(async () => (await webhookStatus(service, "restock-mail")).lastError)
    .toContain("503");
  const rest = [nodeEvent("CUP", clock.second - 4 * 3_600, 0), stock("OTHER", 1)];
  expect(await noticesAfter(rest)).toEqual([]);
});

test("a message with no signature is refused", async () => {
  const body = JSON.stringify({
    type: "stock.changed",
    data: { answers: [{ productId: "FAKE" }] },
  });
  for (const url of Object.values(urls))
    expect((await fetch(url, { method: "POST", body })).status).toBe(401);
  expect(index.has("FAKE")).toBe(false);
});
