import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faultsOf } from "../../src/base/faults.js";
import { readSettings } from "../../src/config/settings.js";
import { scratchFolder } from "../support/cleanup.js";
import { postgresDatabase, sql, testPostgres } from "../support/databases.js";
import { freePort, runCommand } from "../support/process.js";

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

test("check reports every fault, with the start's safety checks, though each could hide another", async () => {
  const folder = folderWith({
    ".env": "CONFIG_FILE=shop.yaml\nHOST=0.0.0.0\nPORT=http\nALLOWED_ORIGINS=shop\nPUBLIC_READS=no",
    "stores.csv": "shipNode,lat,lon\nA,91,1\nB,1,1\nB,2,2\n",
    "shop.yaml": `
channels:
  web: { public: true, cacheSeconds: [1], lowStockAt: 50, pickup: { storesFile: stores.csv } }
  app: { maxQuantty: 5, pickup: { storesFile: stores.csv }, shipping: UK }
  till: { keepExpired: yes, pickup: { storesFile: missing.csv } }
webhooks:
  mail: { url: crm, secretEnv: SECRET }`,
  });
  const env = {
    DATABASE_URL: "postgresql://127.0.0.1:1/stock?sslrootcert=missing.pem",
    KAFKA_BROKERS: "127.0.0.1",
    KAFKA_TOPICS: "stock",
    KAFKA_USERNAME: "me",
    KAFKA_CA_FILE: "missing.pem",
  };
  const { code, stderr } = await runCommand(["check"], env, folder).exited;
  const expected = [
    "PORT must be",
    "ALLOWED_ORIGINS must hold",
    "anyone who reaches HOST 0.0.0.0",
    "no credentials to read with",
    "KAFKA_BROKERS must hold",
    "KAFKA_PASSWORD must be set",
    "KAFKA_CA_FILE must be",
    "channels.app.maxQuantty is not a known key",
    "channels.web.cacheSeconds must be one value",
    "channels.web.lowStockAt must be below",
    "channels.web.public needs credentials",
    "stores.csv, line 2: latitude must be",
    'stores.csv, line 4: shipNode "B" is also on line 3',
    "channels.app.shipping must be a mapping",
    "channels.till.keepExpired must be true or false",
    "missing.csv: there is no such file",
    "webhooks.mail.url must be",
    "webhooks.mail.secretEnv names SECRET",
    "Cannot use DATABASE_URL: ENOENT",
    "Found 19 faults.",
  ];
  expect(stderr.trimEnd().split("\n")).toEqual(
    expected.map((part) => expect.stringContaining(part)),
  );
  expect(code).toBe(1);
});

test("faulty credentials count as set in the safety checks", () => {
  const folder = folderWith({ "shop.yaml": "channels: { web: { public: true } }" });
  const env = { CONFIG_FILE: join(folder, "shop.yaml"), HOST: "::", TENANT_READ_KEYS: "no-tenant" };
  let faults = [];
  try {
    readSettings(env);
  } catch (error) {
    faults = faultsOf(error);
  }
  expect(faults).toEqual([
    expect.stringContaining("TENANT_READ_KEYS must hold"),
    expect.stringContaining("channels.web.tenantId must be set"),
  ]);
});

test("check needs no database, writes nothing, and passes warnings on", async () => {
  const files = {
    "shop.yaml": "channels: { web: { public: true, pickup: { storesFile: stores.csv } }, app: {} }",
    "stores.csv": "shipNode,lat,lon\nA,1,1\n",
  };
  const folder = folderWith(files);
  const env = {
    CONFIG_FILE: "shop.yaml",
    ADMIN_KEYS: "secret",
    PUBLIC_READS: "true",
    DATABASE_URL: `postgresql://127.0.0.1:${await freePort()}/stock`,
  };
  expect(await runCommand(["check"], env, folder).exited).toMatchObject({
    code: 0,
    stdout: "No faults: 2 channels, 1 store and 0 webhooks.\n",
    stderr: expect.stringMatching(/^Warning: PUBLIC_READS is true/),
  });
  expect(readdirSync(folder).sort()).toEqual(Object.keys(files));
});

testPostgres("migrate needs only the database, converts its data too, and exits", async () => {
  const { DATABASE_URL } = await postgresDatabase({ migrated: false });
  const migrate = () => runCommand(["migrate"], { DATABASE_URL, HOST: "0.0.0.0" }).exited;
  const first = await migrate();
  // A new database gets one line, and not one for each migration.
  expect([first.code, first.stdout.match(/Migrating/g)]).toEqual([0, ["Migrating"]]);
  const applied = await sql(DATABASE_URL, "SELECT FROM _prisma_migrations");
  expect(applied).toHaveLength(readdirSync("prisma/migrations").length - 1);
  const pending = await sql(DATABASE_URL, "SELECT name FROM data_migration");
  expect(pending).not.toContainEqual({ name: "compose-record-ids" });

  const { code, stdout } = await migrate();
  expect([code, JSON.parse(stdout).msg]).toEqual([0, "The database is up to date"]);
});
