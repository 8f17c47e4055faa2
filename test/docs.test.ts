import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import WebSocket from "ws";
import { readSettings } from "../src/config/settings.js";
import { defer, scratchFolder } from "./support/cleanup.js";
import { Client } from "./support/client.js";
import { embeddedDatabase } from "./support/databases.js";
import { countingEvents, nodeEvent } from "./support/events.js";
import { freePort } from "./support/process.js";
import { startProxy } from "./support/proxy.js";
import { startService } from "./support/service.js";

vi.stubGlobal("WebSocket", WebSocket);

const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

function blocksOf(language, pages = PAGES) {
  const fence = new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs");
  return pages.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(fence)].map((match) => match[1]),
  );
}

/** A client whose sockets go to a channel. */
function onChannel({ url }, name) {
  const socketUrl = `${url.replace("http", "ws")}/storefront/${name}`;
  return Object.defineProperty(new Client(url), "socketUrl", { value: socketUrl });
}

async function recipe(name) {
  const folder = scratchFolder();
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  writeFileSync(
    join(folder, "recipe.mjs"),
    blocksOf("js").find((block) => block.includes(` ${name}(`)),
  );
  return (await import(join(folder, "recipe.mjs")))[name];
}

/** A service, and a way to stop it, store events while it is away, and bring it back. */
async function restartable() {
  const database = await embeddedDatabase();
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

test("every GraphQL example runs", async () => {
  const CONFIG_FILE = "examples/freshstock.yaml";
  const env = { ...(await embeddedDatabase()), CONFIG_FILE, ADMIN_KEYS: "k" };
  const service = (await startService(env)).as("k");
  const [event] = blocksOf("json", ["docs/events.md"]);
  expect(await service.outcomes(JSON.parse(event))).toEqual(["ACCEPTED"]);
  const api = await service.openSocket();
  const channel = await onChannel(service, "uk-web").openSocket();
  const examples = blocksOf("graphql");
  expect(examples.length).toBeGreaterThan(3);
  for (const example of examples) {
    const socket = /productStock|basketStock|pickupStores/.test(example) ? channel : api;
    expect([example, await socket.request(example)]).toEqual([
      example,
      { data: expect.anything() },
    ]);
  }
});

test("the README's example gives the answer that it shows, with no config and in any year", async () => {
  const service = await startService(await embeddedDatabase(), () => Date.parse("2126-01-01"));
  copyFileSync("examples/late-event.ndjson", service.inbox("late-event.ndjson"));
  const [query] = blocksOf("graphql", ["README.md"]);
  const [answer] = blocksOf("json", ["README.md"]);
  const ask = () => service.post("/storefront/default", JSON.stringify({ query }));
  await expect.poll(async () => (await ask()).json()).toEqual(JSON.parse(answer));
});

test("the storefront page's config and stores files are taken", () => {
  const folder = scratchFolder();
  const CONFIG_FILE = join(folder, "config.yaml");
  writeFileSync(join(folder, "stores.csv"), blocksOf("csv", ["docs/storefront.md"])[0]);
  const channels = blocksOf("yaml", ["docs/storefront.md"]).flatMap((config) => {
    writeFileSync(CONFIG_FILE, config);
    return readSettings({ CONFIG_FILE, ADMIN_KEYS: "k" }).config.channels;
  });
  expect(channels).toMatchObject([{ isPublic: true }, { entity: { type: "Product" } }]);
  expect([...channels[0].pickup.stores.keys()]).toEqual(["LEEDS"]);
});

test("every setting is in docs/settings.md", () => {
  const source = readdirSync("src/config")
    .filter((name) => name.endsWith(".ts"))
    .map((name) => readFileSync(`src/config/${name}`, "utf8"));
  const names = source.join("\n").match(/(?<=^ +)[A-Z][A-Z3_]+(?=: )/gm);
  const page = readFileSync("docs/settings.md", "utf8");
  expect(names).toContain("PORT");
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test("recipe: the stock badge survives a server restart", async () => {
  const { service, restartAfter } = await restartable();
  const showStock = await recipe("showStock");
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
  const service = await startService(await embeddedDatabase());
  const proxy = await startProxy(service.url);
  const behind = new Client(new URL(proxy.url).origin);
  const [showStock, followChanges] = [await recipe("showStock"), await recipe("followChanges")];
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
  const followChanges = await recipe("followChanges");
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
