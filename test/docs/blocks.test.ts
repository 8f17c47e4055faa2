// Runs every fenced block of the manual by its language, against a real service. A block that
// needs more is taken by a test of its own, with `blockWith`. One that has neither fails here.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse as parseEnv } from "dotenv";
import { buildSchema, parse, validate } from "graphql";
import { beforeAll, expect, test } from "vitest";
import { readSettings } from "../../src/config/settings.js";
import { anyDatabase } from "../channels/shop.js";
import { Client } from "../support/client.js";
import { networkEvent, nodeEvent } from "../support/events.js";
import { SECRET } from "../support/receiver.js";
import { startService } from "../support/service.js";
import { BLOCKS, findBlock, folderFor, SETTINGS, sourceOf } from "./manual.js";
import { runShell } from "./shell.js";

const TAKEN = [...sourceOf("test").matchAll(/blockWith\(\s*"(.+?)",\s*(["'])(.+?)\2/g)].map(
  ([, page, , text]) => findBlock(page, text),
);
const STOREFRONT = buildSchema(readFileSync("storefront.graphql", "utf8"));

let service;

beforeAll(async () => {
  const CONFIG_FILE = join(folderFor(), "examples/freshstock.yaml");
  // The demo's channel and no keys, which a public channel is allowed only in the demo.
  writeFileSync(CONFIG_FILE, readFileSync(CONFIG_FILE, "utf8").replace("public: true", ""));
  service = await startService({ ...(await anyDatabase()), CONFIG_FILE });
  const each = { unitOfMeasure: "EACH" };
  await service.ingest(
    networkEvent("MUG-BLUE", 1, 7, { ...each, distributionGroupId: "UK-WEB" }),
    nodeEvent("MUG-BLUE", 1, 2, { ...each, deliveryMethod: "PICK" }),
  );
});

function checkSettings(text) {
  const env = parseEnv(text);
  expect(Object.keys(env)).toHaveLength(text.trim().split("\n").length);
  // The config file names the variables that hold webhooks' secrets.
  const names = Object.keys(env).filter((name) => !env[name].startsWith("whsec_"));
  const known = [...SETTINGS, ...sourceOf("docker-compose.yml").match(/(?<=\$\{)\w+/g)];
  expect(known).toEqual(expect.arrayContaining(names));
  if (env.CONFIG_FILE) env.CONFIG_FILE = resolve("examples", env.CONFIG_FILE);
  readSettings(env);
}

const RUNNERS = {
  async graphql({ code }) {
    const isStorefront =
      !code.startsWith("mutation") && validate(STOREFRONT, parse(code)).length === 0;
    const value = service.socketUrl.replace("/graphql", isStorefront ? "/storefront/uk-web" : "$&");
    const client = Object.defineProperty(new Client(service.url), "socketUrl", { value });
    const reply = await (await client.openSocket()).request(code);
    expect(reply).toEqual({ data: expect.anything() });
    expect(JSON.stringify(reply)).not.toContain('"outcome":"INVALID"');
  },

  async json({ code }) {
    expect(await service.outcomes(JSON.parse(code))).toEqual([
      expect.stringMatching(/ACCEPTED|STALE/),
    ]);
  },

  async sh({ code, page }) {
    const folder = folderFor(page);
    await runShell(code, folder, service);
    const written = join(folder, ".env");
    if (existsSync(written)) checkSettings(readFileSync(written, "utf8"));
  },

  dotenv: ({ code }) => checkSettings(code),

  yaml({ code, page }) {
    const CONFIG_FILE = join(folderFor(page), "config.yaml");
    writeFileSync(
      CONFIG_FILE,
      code.includes("channels:") ? code : `channels: { uk-web: {} }\n${code}`,
    );
    const secrets = [...code.matchAll(/secretEnv: (\w+)/g)].map(([, name]) => [name, SECRET]);
    readSettings({ ...Object.fromEntries(secrets), CONFIG_FILE, ADMIN_KEYS: "key" });
  },

  csv({ page, fileName }) {
    const users = BLOCKS.filter(
      (other) => other.page === page && other.code.includes(` ${fileName}`),
    );
    expect(fileName, "Name the file after the block's language").not.toBe("");
    expect(users, `the blocks that load ${fileName}`).not.toEqual([]);
  },
};

const blocks = BLOCKS.filter((block) => !TAKEN.includes(block));

test.each(blocks.map((block) => [block.place, block]))("the block at %s", async (_, block) => {
  expect(Object.keys(RUNNERS), "Give it a test that calls blockWith").toContain(block.language);
  await RUNNERS[block.language](block);
});

test.each([
  ["graphql", '{ productStock(productIds: ["MUG-BLUE"]) { colour } }'],
  ["yaml", "channels: { uk-web: { open: true } }"],
  ["dotenv", "DATABASE=stock"],
  ["sh", "freshstock retire --after 2026-06-01T02:00:00Z"],
  ["sh", "curl http://127.0.0.1:4000/no-such-route"],
  ["sh", "npm run bench -- no-such-workload"],
  ["sh", "NO_SUCH_SETTING=1 npm test"],
  ["sh", "no-such-program"],
])("a wrong %s block fails: %s", async (language, code) => {
  await expect(async () => RUNNERS[language]({ code, page: "README.md" })).rejects.toThrow();
});
