// The blocks that show a message, or the configuration of another program.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSchema, isScalarType, isSpecifiedScalarType } from "graphql";
import { expect, test } from "vitest";
import { anyDatabase } from "../channels/shop.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { postgresDatabase, sql, testPostgres } from "../support/databases.js";
import { nodeEvent } from "../support/events.js";
import { runCommand } from "../support/process.js";
import { caughtUp, QUICK, startReceiver, webhookSettings } from "../support/receiver.js";
import { startService } from "../support/service.js";
import { blockWith, importCode } from "./manual.js";

/** Matches whatever has a sample's fields, with values of the same types. */
function shapeOf(value) {
  if (value === null) return null;
  if (typeof value !== "object") return expect.any(value.constructor);
  if (Array.isArray(value)) return value.map(shapeOf);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, shapeOf(field)]));
}

test("webhooks send messages like the samples", async () => {
  const [log, answers, tiny] = [
    await startReceiver(),
    await startReceiver(),
    await startReceiver(),
  ];
  tiny.answer = (response) =>
    response.writeHead(tiny.requests.at(-1).data.changes ? 413 : 204).end();
  const webhooks = {
    log: { url: log.url, transitions: ["BACK_IN_STOCK"] },
    answers: { url: answers.url, channel: "default" },
    tiny: { url: tiny.url, transitions: ["BACK_IN_STOCK"] },
  };
  const env = { ...(await anyDatabase()), ...webhookSettings(webhooks) };
  const service = await startService(env, Date.now, QUICK);
  await caughtUp(service, "log");
  await service.ingest(nodeEvent("MUG", 1, 0), nodeEvent("MUG", 2, 2));

  for (const [receiver, count, code] of [
    [log, 1, blockWith("docs/webhooks.md", "availability.changed")],
    [answers, 1, blockWith("docs/answers.md", '"type": "stock.changed"')],
    [tiny, 2, blockWith("docs/webhooks.md", "availability.gap")],
  ]) {
    const sample = JSON.parse(code.replace(/ \/\/ .*/g, ""));
    const { body } = (await receiver.received(count))[count - 1];
    expect(JSON.parse(body)).toMatchObject({ ...shapeOf(sample), type: sample.type });
  }
});

test("the code generator's config names the packaged schema, and each of its own scalars", async () => {
  const { default: config } = await importCode(blockWith("docs/storefront.md", "generates:"));
  const path = config.schema.replace("node_modules/freshstock/", "");
  expect(JSON.parse(readFileSync("package.json", "utf8")).files).toContain(path);
  const scalars = Object.values(buildSchema(readFileSync(path, "utf8")).getTypeMap())
    .filter((type) => isScalarType(type) && !isSpecifiedScalarType(type))
    .map(({ name }) => name);
  expect(Object.keys(config.generates["src/gql/"].config.scalars)).toEqual(scalars);
});

test.skipIf(!process.env.TEST_PROMTOOL)("Prometheus accepts the scrape config", () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "prometheus.yaml"), blockWith("docs/monitoring.md", "scrape_configs"));
  writeFileSync(join(cwd, "freshstock-metrics-key"), "key");
  copyFileSync("examples/prometheus-alerts.yaml", join(cwd, "prometheus-alerts.yaml"));
  const args = ["check", "config", "prometheus.yaml"];
  const { status, stdout, stderr } = spawnSync(process.env.TEST_PROMTOOL, args, {
    cwd,
    encoding: "utf8",
  });
  expect(status, stdout + stderr).toBe(0);
});

testPostgres("the grants are enough for a role that does not own the tables", async () => {
  const [role, password] = [
    `reader_${randomBytes(6).toString("hex")}`,
    randomBytes(12).toString("hex"),
  ];
  await sql(process.env.TEST_DATABASE_URL, `CREATE ROLE ${role} LOGIN PASSWORD '${password}'`);
  defer(() => sql(process.env.TEST_DATABASE_URL, `DROP ROLE ${role}`));
  const owner = await postgresDatabase({ migrated: false });
  const grants = blockWith("docs/postgresql.md", "GRANT USAGE").replaceAll("freshstock", role);
  await sql(owner.DATABASE_URL, `REVOKE ALL ON SCHEMA public FROM PUBLIC; ${grants}`);
  expect((await runCommand(["migrate"], owner).exited).code).toBe(0);

  const url = Object.assign(new URL(owner.DATABASE_URL), { username: role, password });
  const service = await startService({ DATABASE_URL: url.href });
  const reply = await service.post("/events", JSON.stringify([nodeEvent("MUG", 1, 1), {}]));
  expect(await reply.json()).toMatchObject({ accepted: 1, invalid: 1 });
  await expect
    .poll(() => service.query('{ channelStock(channel: "default") { items { quantity } } }'))
    .toEqual({ items: [{ quantity: 1 }] });
});
