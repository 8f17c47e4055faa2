import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import WebSocket from "ws";
import { defer, scratchFolder } from "./support/cleanup.js";
import { embeddedDatabase } from "./support/databases.js";
import { countingEvents, nodeEvent, range } from "./support/events.js";
import { freePort } from "./support/process.js";
import { startService } from "./support/service.js";

vi.stubGlobal("WebSocket", WebSocket);

const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

function blocksOf(language) {
  const fence = new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs");
  return PAGES.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(fence)].map((match) => match[1]),
  );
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
  const service = await startService(await embeddedDatabase());
  expect(await service.outcomes(JSON.parse(blocksOf("json")[0]))).toEqual(["ACCEPTED"]);
  const socket = await service.openSocket();
  const examples = blocksOf("graphql");
  expect(examples.length).toBeGreaterThan(3);
  for (const example of examples)
    expect([example, await socket.request(example)]).toEqual([
      example,
      { data: expect.anything() },
    ]);
});

test("every setting is in docs/settings.md", () => {
  const source = readdirSync("src/settings").map((name) =>
    readFileSync(`src/settings/${name}`, "utf8"),
  );
  const names = source.join("\n").match(/(?<=^ +)[A-Z][A-Z3_]+(?=: )/gm);
  const page = readFileSync("docs/settings.md", "utf8");
  expect(names).toContain("PORT");
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test("recipe: the stock badge survives a server restart", async () => {
  const { service, restartAfter } = await restartable();
  await service.ingest(nodeEvent("MUG", 1, 10));
  const shown = [];
  defer(
    (await recipe("showStock"))(service.socketUrl, "MUG", "LEEDS", (figure) => shown.push(figure)),
  );
  await expect.poll(() => shown).toEqual([10]);
  await service.ingest(nodeEvent("MUG", 3, 9), nodeEvent("MUG", 2, 12));
  await expect.poll(() => shown).toEqual([10, 9]);

  const restarted = await restartAfter(nodeEvent("MUG", 4, 8));
  await expect.poll(() => shown.at(-1)).toBe(8);
  await restarted.ingest(nodeEvent("MUG", 5, 7));
  await expect.poll(() => shown.filter((figure) => figure !== null)).toEqual([10, 9, 8, 7]);
  expect(shown[2]).toBeNull();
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

test("recipe: the worker announces each restock once", async () => {
  const service = await startService(await embeddedDatabase());
  const announceRestocks = await recipe("announceRestocks");
  const cursors = { load: () => cursors.saved, save: (saved) => Object.assign(cursors, { saved }) };
  const announced = [];
  const poll = () =>
    announceRestocks(`${service.url}/graphql`, cursors, ({ productId }) =>
      announced.push(productId),
    );

  const ids = range(150).map((n) => `P${n}`);
  await service.ingest(
    ids.flatMap((id) => [5, 0, 3, 4].map((quantity, second) => nodeEvent(id, second, quantity))),
  );
  await poll();
  await poll();
  await service.ingest(nodeEvent("P0", 8, 0), nodeEvent("P0", 9, 1));
  await poll();
  expect(announced).toEqual([...ids, "P0"]);
});
