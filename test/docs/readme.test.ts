import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { describeBrowser, expectTexts, launchBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/cleanup.js";
import { embeddedDatabase } from "../support/databases.js";
import { startService } from "../support/service.js";
import { blockWith, proseOf } from "./manual.js";
import { commandsOf } from "./shell.js";

/** Follows the README as far as its answer. Gives the service, and a terminal beside it. */
async function getAnswer(now) {
  const cwd = scratchFolder();
  cpSync("examples", join(cwd, "examples"), { recursive: true });
  const terminal = (code) => execFileSync("bash", ["-ec", code], { cwd });
  const [install, start] = commandsOf(blockWith("README.md", "npm start"), cwd);
  expect([install.words, start.words]).toEqual([
    ["npm", "ci"],
    ["npm", "start"],
  ]);
  const env = {
    ...start.env,
    ...(await embeddedDatabase()),
    INBOX_DIR: join(cwd, ".freshstock/inbox"),
  };
  const service = await startService(env, now);

  terminal(blockWith("README.md", "cp examples/"));
  const body = JSON.stringify({ query: blockWith("README.md", "{ productStock(") });
  await expect
    .poll(async () => (await service.post("/storefront/default", body)).json())
    .toEqual(JSON.parse(blockWith("README.md", '"data"')));
  return { service, terminal };
}

test("the README gives the answer that it shows, in any year", async () => {
  await getAnswer(() => Date.parse("2126-01-01"));
});

describeBrowser("the README's badge", () => {
  test("is live in a page that is opened from a file, and says what the README says", async () => {
    const [browser, { service, terminal }] = await Promise.all([
      launchBrowser(),
      getAnswer(Date.now),
    ]);
    const [, before, after] = /It says "(.+?)".*?"(.+?)"/s.exec(proseOf("README.md"));
    const file = join(scratchFolder(), "badge.html");
    const html = blockWith("README.md", "<freshstock-badge");
    writeFileSync(file, html.replaceAll("http://127.0.0.1:4000", service.url));
    const page = await browser.newPage();
    await page.goto(pathToFileURL(file).href);
    await expectTexts(page, "freshstock-badge").toEqual([before]);
    terminal(blockWith("README.md", "count.csv"));
    await expectTexts(page, "freshstock-badge").toEqual([after]);
  });
});
