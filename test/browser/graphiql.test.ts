import { beforeAll, describe, expect, test } from "vitest";
import { describeBrowser, expectTexts, launchBrowser, openPage } from "../support/browser.js";
import { embeddedDatabase } from "../support/databases.js";
import { nodeEvent } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";
import { press, STATE } from "./board.js";

const KEY = "a-secret-key";
const OPTIONS = {
  viewport: { width: 1280, height: 720 },
  expected: /status of 401|net::ERR_|WebSocket/,
};

const ADDRESSES = [
  { path: "/graphql", title: "Freshstock in three steps", productId: "JUG-WHITE", query: "Read" },
  { path: "/storefront/default", title: "four questions", productId: "MUG-BLUE", query: "Product" },
];

async function run(page, name) {
  await page.click(".graphiql-execute-button");
  await page.getByRole("menuitem", { name }).click();
}

function expectResult(page) {
  // The editor wraps long lines, and its spaces do not break.
  return expect.poll(async () => (await page.textContent(".result-window")).replace(/\s+/g, " "));
}

async function clearHeaders(page) {
  await page.locator(".graphiql-editor-tool .monaco-editor:visible").click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Delete");
}

async function enterKey(page, key) {
  await clearHeaders(page);
  await page.keyboard.insertText(JSON.stringify({ Authorization: `Bearer ${key}` }));
}

describeBrowser("GraphiQL", () => {
  let browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });

  test("the tour's subscription sees its mutation, run in a second tab", async () => {
    const service = await startService(await embeddedDatabase());
    const context = await browser.newContext();
    const open = async () => {
      const page = await openPage({ newPage: () => context.newPage() }, `${service.url}/graphql`);
      await page.getByText("Freshstock in three steps").waitFor();
      return page;
    };

    const first = await open();
    await run(first, "Watch");
    await expect.poll(() => service.app.services.feed.stats.liveQueues).toBe(1);
    const second = await open();
    await run(second, "Ingest");
    await expectResult(second).toContain("ACCEPTED");
    await expectResult(first).toContain("FIRST_IN_STOCK");

    await first.click(".graphiql-execute-button");
    await expect.poll(() => service.app.services.feed.stats.liveQueues).toBe(0);
  });

  describe("with keys", () => {
    let service;
    beforeAll(async () => {
      const keys = { READ_KEYS: KEY, INGEST_KEYS: "writer" };
      service = await startService({ ...(await embeddedDatabase()), ...keys });
      await service
        .as("writer")
        .ingest(ADDRESSES.map(({ productId }) => nodeEvent(productId, 1, 7)));
    });

    test.each(ADDRESSES)(
      "$path sends the key in Headers on the socket, and explains each failure",
      async ({ path, query }) => {
        const proxy = await startProxy(service.url + path);
        const page = await openPage(browser, proxy.url, OPTIONS);
        await page.getByText("Bearer YOUR-KEY").waitFor();
        await enterKey(page, "wrong");
        await run(page, "Watch");
        await expectResult(page).toMatch(/closed\. UNAUTHENTICATED: ?The ?key/);

        await enterKey(page, KEY);
        await run(page, "Watch");
        await expectResult(page).toMatch(/Changed".*uantity": 7/);
        proxy.cut();
        await expectResult(page).toContain("The connection to the service was lost");
        await run(page, query);
        await expectResult(page).toContain("Cannot reach the service");
        proxy.restore();
        await run(page, query);
        await expectResult(page).toMatch(/uantity": 7/);
      },
    );

    const stored = (page, name) => page.evaluate((name) => JSON.stringify(window[name]), name);

    test("the docs come back once a key is corrected, and show defaults", async () => {
      const page = await openPage(browser, `${service.url}/storefront/default`, OPTIONS);
      await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
      await enterKey(page, "ключ");
      await run(page, "Product");
      await expectResult(page).toMatch(/header ?'Authorization' ?cannot ?be ?sent/);
      await expectResult(page).not.toContain("stack");

      await enterKey(page, "wrong");
      await expectResult(page).toContain("not known");
      await page.getByText("Error fetching schema").waitFor();
      await enterKey(page, KEY);
      const root = page.locator(".graphiql-doc-explorer-type-name", { hasText: /^Query$/ });
      await root.waitFor();
      await expectResult(page).not.toContain("errors");

      await page.reload();
      await root.click();
      await expectTexts(page, ".graphiql-doc-explorer-argument-multiple").toEqual(
        expect.arrayContaining(["withinKm: Float! = 50", "onlyAvailable: Boolean! = false"]),
      );
    });

    test('"Bearer KEY" may be pasted in place of the key, or of all the headers', async () => {
      const permissions = ["clipboard-read", "clipboard-write"];
      const page = await openPage(browser, `${service.url}/graphql`, { ...OPTIONS, permissions });
      await enterKey(page, `Bearer ${KEY}`);
      await run(page, "Read");
      await expectResult(page).toMatch(/uantity": 7/);

      await clearHeaders(page);
      await page.evaluate((text) => navigator.clipboard.writeText(text), `Bearer ${KEY}`);
      await page.keyboard.press("ControlOrMeta+v");
      await page.locator(".graphiql-editor-tool").getByText('"authorization"').waitFor();
      await run(page, "Watch");
      await expectResult(page).toMatch(/Changed".*uantity": 7/);
    });

    test("each address has its own tabs, and the board's Forget key reaches them all", async () => {
      const page = await openPage(browser, service.url, OPTIONS);
      await page.getByLabel("Key or token").fill(KEY);
      await page.keyboard.press("Enter");
      for (const { path, query } of ADDRESSES) {
        await page.goto(service.url + path);
        await enterKey(page, KEY);
        await run(page, query);
        await expectResult(page).toMatch(/uantity": 7/);
        await expectTexts(page, ".graphiql-tab-button").toEqual([query]);
        const tabs = () =>
          page.evaluate((name) => sessionStorage[name], `graphiql:tabState ${path}`);
        await expect.poll(tabs).toContain(KEY);
      }

      await page.goto(service.url);
      await press(page, "Forget key");
      await expectTexts(page, STATE).toEqual(["Key needed"]);
      expect(await stored(page, "sessionStorage")).not.toContain(KEY);
      expect(await stored(page, "sessionStorage")).toContain("MUG-BLUE");
      await page.goBack();
      await run(page, "Product");
      await expectResult(page).toContain("UNAUTHENTICATED");
    });

    test.each(ADDRESSES)(
      "$path keeps no key past the tab, and reloads on a tour that fits 1,280 px",
      async ({ path, title, query }) => {
        const page = await openPage(browser, service.url + path, OPTIONS);
        await enterKey(page, KEY);
        await run(page, query);
        await expect.poll(() => stored(page, "sessionStorage")).toMatch(/tabState/);
        await expect.poll(() => stored(page, "sessionStorage")).toContain(KEY);
        expect(await stored(page, "localStorage")).not.toContain(KEY);

        // Tall enough for the editor to draw every line.
        await page.setViewportSize({ width: 1280, height: 2400 });
        await page.reload();
        await page.getByText(title).waitFor();
        expect(await stored(page, "localStorage")).not.toContain(KEY);

        const editor = page.locator(".graphiql-query-editor");
        const lines = editor.locator(".view-line > span");
        const tour = await page.textContent("#tour");
        await expect.poll(() => lines.count()).toBe(tour.split("\n").length);
        const ends = await lines.evaluateAll((all) =>
          all.map((line) => line.getBoundingClientRect().right),
        );
        const scrollbar = await editor.locator(".scrollbar.vertical").first().boundingBox();
        expect(Math.max(...ends)).toBeLessThanOrEqual(scrollbar.x);
      },
    );
  });
});
