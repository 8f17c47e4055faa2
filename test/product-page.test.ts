import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startApp } from "../src/app.js";
import { createLog } from "../src/base/log.js";
import { readSettings } from "../src/config/settings.js";
import { describeBrowser, expectTexts, launchBrowser, openPage } from "./support/browser.js";
import { defer, scratchFolder } from "./support/cleanup.js";
import { Client } from "./support/client.js";
import { embeddedDatabase } from "./support/databases.js";
import { nodeEvent } from "./support/events.js";
import { startProxy } from "./support/proxy.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const OPTIONS = { timezoneId: "UTC", expected: /net::ERR_|WebSocket/ };
const RESTOCK = { futureAvailability: [{ fromTs: "2100-03-01T12:00:00Z", availableQuantity: 8 }] };

describeBrowser("the example product page", () => {
  let browser;
  let service;
  let second = 0;
  const stock = (productId, quantity, data) =>
    service.ingest(nodeEvent(productId, ++second, quantity, data));

  beforeAll(async () => {
    const folder = scratchFolder();
    const CONFIG_FILE = join(folder, "config.yaml");
    writeFileSync(
      CONFIG_FILE,
      "channels: { uk-web: { public: true, pickup: { storesFile: s.csv } } }",
    );
    writeFileSync(
      join(folder, "s.csv"),
      `shipNode,name,address,lat,lon\nLEEDS,${MARKUP},${MARKUP},53.8,-1.54\nBATH,Bath,,51.38,-2.36`,
    );
    const database = await embeddedDatabase();
    const settings = readSettings({
      ...database,
      CONFIG_FILE,
      ADMIN_KEYS: "k",
      PORT: "0",
      LOG_LEVEL: "silent",
    });
    settings.server.pageFolders = { "/shop/": resolve("examples/product-page") };
    const app = await startApp(settings, createLog(settings.log));
    defer(app.stop);
    service = new Client(app.url).as("k");
    browser = await launchBrowser();
  });

  test("the badge follows the stock, and is right again after a lost connection", async () => {
    const proxy = await startProxy(`${service.url}/shop/`);
    const page = await openPage(browser, proxy.url, OPTIONS);
    const expectBadge = (text) =>
      expectTexts(page, "#badge").toEqual([expect.stringMatching(text)]);
    await expectBadge("Stock unknown");
    await stock("MUG-BLUE", 50);
    await expectBadge("In stock");
    await stock("MUG-BLUE", 0);
    await expectBadge("Sold out");
    await stock("MUG-BLUE", 0, RESTOCK);
    await expectBadge(/Available from Monday,? 1 March/);

    proxy.cut();
    await expectBadge("Checking stock…");
    await expectTexts(page, "#delivery").toEqual(["Stock cannot be checked just now"]);
    await stock("MUG-BLUE", 2);
    proxy.restore();
    await expectBadge("Only 2 left");

    // A connection that dies without closing is found by the pings.
    await page.clock.install();
    await page.reload();
    await expectBadge("Only 2 left");
    expect(proxy.swallow((greeting) => /websocket/i.test(greeting))).toBe(1);
    await stock("MUG-BLUE", 1);
    await page.clock.runFor(30_000);
    await expectBadge("Only 1 left");
  });

  test("it checks the basket, and lists the nearest stores as text", async () => {
    await stock("MUG-BLUE", 2, RESTOCK);
    await stock("KETTLE-COPPER", 50);
    for (const id of ["MUG-BLUE", "KETTLE-COPPER"]) await stock(id, 1, { deliveryMethod: "PICK" });
    const page = await openPage(browser, `${service.url}/shop`, OPTIONS);
    const expectBasket = (...texts) =>
      expectTexts(page, "#basket .status, #delivery").toEqual(texts);
    await expectBasket("Available", "Available", "", "Ready to ship now");
    await expectTexts(page, "#stores :is(.name, small, .status)").toEqual([
      ...[`${MARKUP}, 21 km`, MARKUP, "Ready to collect now"],
      ...["Bath, 296 km", "", "Not available to collect"],
    ]);
    await page.selectOption("#place", "Bristol");
    await expect.poll(() => page.textContent("#stores .name")).toBe("Bath, 18 km");

    await page.fill("#mugs", "3");
    const dated = expect.stringMatching(/Ready to ship from Monday,? 1 March/);
    await expectBasket("Only 2 left", "Available", "", dated);
    await page.fill("#kettles", "11");
    await page.fill("#vases", "1");
    await expectBasket(
      "Only 2 left",
      "Too many for one order",
      "Stock unknown",
      "Not available to ship",
    );
    for (const input of ["#mugs", "#kettles", "#vases"]) await page.fill(input, "");
    await expectBasket("", "", "", "Your basket is empty");
  });
});
