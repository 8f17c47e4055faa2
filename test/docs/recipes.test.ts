import { expect, test, vi } from "vitest";
import WebSocket from "ws";
import { anyDatabase } from "../channels/shop.js";
import { defer } from "../support/cleanup.js";
import { Client } from "../support/client.js";
import { countingEvents, nodeEvent } from "../support/events.js";
import { freePort } from "../support/process.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";
import { blockWith, importCode } from "./manual.js";

vi.stubGlobal("WebSocket", WebSocket);

const { showStock } = await importCode(blockWith("docs/client.md", "function showStock"));
const { followChanges } = await importCode(blockWith("docs/api.md", "function* followChanges"));

/** A client whose sockets go to a channel. */
function onChannel({ url }, name) {
  const socketUrl = `${url.replace("http", "ws")}/storefront/${name}`;
  return Object.defineProperty(new Client(url), "socketUrl", { value: socketUrl });
}

/** A service, and a way to stop it, store events while it is away, and bring it back. */
async function restartable() {
  const database = await anyDatabase();
  const env = { ...database, PORT: String(await freePort()) };
  const service = await startService(env);
  const restartAfter = async (events) => {
    await service.stop();
    const elsewhere = await startService(database);
    await elsewhere.ingest(events);
    await elsewhere.stop();
    return startService(env);
  };
  return { service, restartAfter };
}

test("recipe: the stock badge survives a server restart", async () => {
  const { service, restartAfter } = await restartable();
  const shown = [];
  const render = (stock) => shown.push(stock && (stock.quantity ?? stock.level));
  defer(showStock(onChannel(service, "default").socketUrl, "MUG", render));
  await expect.poll(() => shown).toEqual(["UNKNOWN"]);
  await service.ingest(nodeEvent("MUG", 1, 50));
  await expect.poll(() => shown).toEqual(["UNKNOWN", 10]);
  await service.ingest(nodeEvent("MUG", 3, 9), nodeEvent("MUG", 2, 12));
  await expect.poll(() => shown).toEqual(["UNKNOWN", 10, 9]);

  const restarted = await restartAfter(nodeEvent("MUG", 4, 8));
  await expect.poll(() => shown.at(-1)).toBe(8);
  await restarted.ingest(nodeEvent("MUG", 5, 7));
  await expect
    .poll(() => shown.filter((figure) => figure !== null))
    .toEqual(["UNKNOWN", 10, 9, 8, 7]);
  expect(shown[3]).toBeNull();
});

test("both recipes notice a link that has gone silent, and catch up", async () => {
  const service = await startService(await anyDatabase());
  const proxy = await startProxy(service.url);
  const behind = new Client(new URL(proxy.url).origin);
  const changes = followChanges(behind.socketUrl, await service.headCursor());
  const nextQuantity = async () => (await changes.next()).value.availability.sellableQuantity;
  await service.ingest(nodeEvent("MUG", 1, 5));
  const shown = [];
  const render = (stock) => shown.push(stock?.level ?? null);
  defer(showStock(onChannel(behind, "default").socketUrl, "MUG", render));
  await expect.poll(() => shown).toEqual(["IN_STOCK"]);
  expect(await nextQuantity()).toBe(5);

  expect(proxy.swallow()).toBe(2);
  await service.ingest(nodeEvent("MUG", 2, 0));
  expect(await nextQuantity()).toBe(0);
  await changes.return();
  await expect.poll(() => shown).toEqual(["IN_STOCK", null, "OUT_OF_STOCK"]);
});

test("recipe: a client resumes from its last cursor", async () => {
  const { service, restartAfter } = await restartable();
  const after = await service.headCursor();
  const seen = [];
  const following = (async () => {
    for await (const { availability } of followChanges(service.socketUrl, after)) {
      if (seen.push(availability.sellableQuantity) === 6) return;
    }
  })();
  await service.ingest(countingEvents("MUG", 2));
  await expect.poll(() => seen).toEqual([1, 2]);
  await (await restartAfter(countingEvents("MUG", 2, 3))).ingest(countingEvents("MUG", 2, 5));
  await following;
  expect(seen).toEqual([1, 2, 3, 4, 5, 6]);
  await expect(followChanges(service.socketUrl, "9-000000000000").next()).rejects.toMatchObject({
    cause: "CURSOR_EXPIRED",
  });
});
