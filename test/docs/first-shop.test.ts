// Each block passes alone in blocks.test.ts. Here the pages must agree, as one reader follows them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseEnv } from "dotenv";
import { expect, test } from "vitest";
import { anyDatabase } from "../channels/shop.js";
import { freePort } from "../support/process.js";
import { startService } from "../support/service.js";
import { blockWith, folderFor } from "./manual.js";
import { runShell } from "./shell.js";

test("the manual's channel, key and CSV files give a shopper an answer, and Google a feed", async () => {
  const folder = folderFor("docs/channels.md", "docs/csv.md");
  const PORT = String(await freePort());
  const notYetStarted = { url: `http://127.0.0.1:${PORT}` };
  await runShell(blockWith("docs/channels.md", "freshstock check"), folder, notYetStarted);
  const env = parseEnv(readFileSync(join(folder, ".env")));
  const CONFIG_FILE = join(folder, env.CONFIG_FILE);
  const service = await startService({ ...(await anyDatabase()), ...env, PORT, CONFIG_FILE });

  await runShell(blockWith("docs/csv.md", "freshstock import"), folder, service);
  await runShell(blockWith("docs/csv.md", "freshstock variants"), folder, service);
  const query =
    '{ productStock(productIds: ["MUG-BLUE", "APRON"]) { level variants { productId } } }';
  const reply = await service.post("/storefront/uk-web", JSON.stringify({ query }));
  expect((await reply.json()).data.productStock).toEqual([
    { level: "IN_STOCK", variants: [] },
    { level: "UNKNOWN", variants: [{ productId: "APRON-S" }, { productId: "APRON-M" }] },
  ]);

  const feeds = await runShell(blockWith("docs/answers.md", "google.tsv"), folder, service);
  expect(feeds).toContain("MUG-BLUE\tin_stock");
});
