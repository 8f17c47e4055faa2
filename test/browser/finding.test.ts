import { beforeAll, expect, test } from "vitest";
import { describeBrowser, expectTexts } from "../support/browser.js";
import { networkEvent, nodeEvent, range } from "../support/events.js";
import {
  FIGURES,
  follow,
  inHours,
  PHONE,
  PRODUCTS,
  press,
  sharedBoard,
  socketSpy,
} from "./board.js";

const NAMES = ".store .name";
const CUPS = range(60, 10).map((n) => `CUP-${n}`);
const NODES = ["BATH", "DERBY", "HULL", "LEEDS", "YORK"];

describeBrowser("finding things on the board", () => {
  const board = sharedBoard();
  const restock = inHours(47.3);
  const atYork = (id, quantity, data = {}) =>
    nodeEvent(id, 0, quantity, { shipNode: "YORK", computeTs: inHours(-0.5), ...data });
  const comingAt = (fromTs) => ({ futureAvailability: [{ fromTs, availableQuantity: 40 }] });

  beforeAll(() =>
    board.service.ingest(
      CUPS.flatMap((id) => NODES.map((shipNode) => atYork(id, 20, { shipNode }))),
      atYork("KETTLE-COPPER", 0, comingAt(restock)),
      atYork("Red Kettle", 2, { deliveryMethod: "PICK" }),
      atYork("TEAPOT", 0),
      atYork("TOASTER", 0, comingAt(inHours(-0.1))),
      atYork("TONGS", 8, { futureAvailability: [{ fromTs: inHours(-0.1), availableQuantity: 0 }] }),
      atYork("TRAY", 0, { currentAvailability: { toTs: inHours(-0.1), availableQuantity: 0 } }),
      atYork("VASE", 9, { computeTs: inHours(-30) }),
      atYork("WOK", 0, { shipNode: "YORK-2" }),
    ),
  );

  test("a search matches words anywhere in an id, in any case", async () => {
    const page = await board.open();
    const search = page.getByLabel("Search products");
    await search.fill("kettle");
    await expectTexts(page, PRODUCTS).toEqual(["KETTLE-COPPER", "Red Kettle"]);
    await search.fill("KETTLE red");
    await expectTexts(page, PRODUCTS).toEqual(["Red Kettle"]);
    await search.fill("urn");
    await page.getByText("No product id contains “urn”").waitFor();
  });

  test("a page that the service ends early is filled", async () => {
    const spy = socketSpy();
    spy.intercept = ({ variables }) => {
      if (variables.first > 5) variables.first = 5;
    };
    const page = await board.open({}, { prepare: spy.prepare });
    await expectTexts(page, PRODUCTS).toEqual(CUPS.slice(0, 12));
  });

  test("the address holds the search, filters, page and cell, through a reload and Back", async () => {
    const page = await board.open();
    await page.getByLabel("Search products").pressSequentially("cup", { delay: 200 });
    await page.waitForURL(/search=cup/);
    await page.getByLabel("Location").fill("hull");
    await expectTexts(page, ".location").toEqual(["HULLnode"]);
    await page.getByLabel("Delivery method").selectOption("SHP");
    await expectTexts(page, "[aria-busy=true]").toEqual([]);
    await press(page, "Next");
    await expectTexts(page, PRODUCTS).toEqual(CUPS.slice(12, 24));
    await page.locator(".cell").first().click();

    const values = (page) =>
      page.locator("search > *").evaluateAll((boxes) => boxes.map(({ value }) => value));
    await page.reload();
    await expectTexts(page, PRODUCTS).toEqual(CUPS.slice(12, 24));
    await expectTexts(page, ".detail h2, .pager span").toEqual(["Page 2", "CUP-22 at HULL"]);
    await expectTexts(page, ".cell[aria-expanded=true] b").toEqual(["20"]);
    expect(await values(page)).toEqual(["cup", "hull", "SHP"]);

    await page.goBack();
    await expectTexts(page, ".detail").toEqual([]);
    await page.goBack();
    await expectTexts(page, PRODUCTS).toEqual(CUPS.slice(0, 12));
    for (const expected of [
      ["cup", "hull", ""],
      ["cup", "", ""],
      ["", "", ""],
    ]) {
      await page.goBack();
      await expect.poll(() => values(page)).toEqual(expected);
    }
  });

  test("a store's view lists what is out, low and stale over the whole catalogue", async () => {
    const page = await board.open();
    await follow(page, "Store");
    await expectTexts(page, ".choices a").toEqual([...NODES, "YORK-2"]);
    await page.getByLabel("Store id").fill("york");
    await page.keyboard.press("Enter");
    await expectTexts(page, NAMES).toEqual(CUPS.slice(0, 50));
    await press(page, "Next");
    await expectTexts(page, NAMES).toContain("VASE");

    // The toaster's delivery has come, the tongs have run out, the tray's figure has lapsed, and the
    // wok is at another store.
    await follow(page, "Out of stock");
    await expectTexts(page, NAMES).toEqual(["KETTLE-COPPER", "TEAPOT", "TONGS"]);
    await expectTexts(page, ".back").toEqual([
      expect.stringMatching(/40 expected in 47 h$/),
      "No date",
      "No date",
    ]);
    expect(await page.getAttribute(".back time", "datetime")).toBe(restock);
    await page.getByLabel("Search products").fill("kettle");
    await expectTexts(page, NAMES).toEqual(["KETTLE-COPPER"]);
    await page.getByLabel("Search products").fill("");
    await expectTexts(page, NAMES).toHaveLength(3);

    await follow(page, "Unknown");
    await expectTexts(page, `${NAMES}, ${FIGURES}`).toEqual(["TRAY", "Expired"]);

    await follow(page, "Low");
    await expectTexts(page, NAMES).toEqual(["Red Kettle"]);
    await page.getByLabel("Low at").fill("9");
    await expectTexts(page, NAMES).toEqual(["Red Kettle", "VASE"]);
    await page.getByLabel("Delivery method").selectOption("SHP");
    await expectTexts(page, NAMES).toEqual(["VASE"]);
    await page.reload();
    await expectTexts(page, NAMES).toEqual(["VASE"]);

    await follow(page, "Stale");
    await page.getByLabel("Older than").selectOption("a week");
    await page.getByText("is older than 7 d").waitFor();
    await page.getByLabel("Older than").selectOption("a day");
    await expectTexts(page, `${NAMES}, ${FIGURES}`).toEqual(["VASE", "9"]);
  });

  test("a search closes the panel for good, and Escape closes it from anywhere", async () => {
    const page = await board.open({ search: "kettle" });
    const search = page.getByLabel("Search products");
    await page.locator(".cell").first().click();
    await search.fill("teapot");
    await expectTexts(page, `${PRODUCTS}, .detail`).toEqual(["TEAPOT"]);
    await search.fill("copper");
    await expectTexts(page, `${PRODUCTS}, .detail`).toEqual(["KETTLE-COPPER"]);
    expect(await search.evaluate((box) => box === document.activeElement)).toBe(true);

    await page.click(".cell");
    await expectTexts(page, ".figure b").toEqual(["0"]);
    await search.press("Escape");
    await expectTexts(page, ".detail").toEqual([]);
    expect(await search.inputValue()).toBe("copper");
  });

  test("on a phone it hints at hidden columns, keeps Close in sight, and turns to a page's top", async () => {
    const page = await board.open({}, PHONE);
    const expectFit = async () => {
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
      const sizes = await page
        .locator("body *")
        .evaluateAll((all) => all.map((one) => Number.parseFloat(getComputedStyle(one).fontSize)));
      expect(Math.min(...sizes)).toBeGreaterThanOrEqual(12);
    };
    await expectTexts(page, ".more").toEqual([expect.stringMatching(/^[34] more locations →/)]);
    await page.locator(".cell").last().click();
    await expectTexts(page, ".more").toEqual(["← First locations"]);
    await page.locator("[aria-label=Windows] summary").click();
    await expectFit();
    expect(await page.locator(".detail").evaluate((panel) => panel.scrollTop)).toBeGreaterThan(50);
    const close = await page.getByRole("button", { name: "Close" }).boundingBox();
    await page.mouse.click(close.x + 5, close.y + 5);
    await expectTexts(page, ".detail").toEqual([]);

    const scrolled = () => page.locator(".scroller").evaluate((box) => box.scrollTop);
    expect(await scrolled()).toBeGreaterThan(0);
    await press(page, "Next");
    await expectTexts(page, PRODUCTS).toEqual(CUPS.slice(12, 24));
    expect(await scrolled()).toBe(0);

    await page.goto(`${board.service.url}/#tab=store&store=YORK&show=out`);
    await expectTexts(page, NAMES).toHaveLength(3);
    await expectFit();
  });

  test("a page too large for a snapshot shrinks, down to one location", async () => {
    const atNodes = (id, count) =>
      range(count).map((n) => nodeEvent(id, 1, n + 1, { shipNode: `N${n}` }));
    await board.service.ingest(atNodes("ZBIG-A", 300), networkEvent("ZBIG-B", 1, 1));
    await board.service.ingest(atNodes("ZBIG-B", 10_000));
    const page = await board.open({ search: "zbig" });
    await expectTexts(page, PRODUCTS).toEqual(["ZBIG-A"]);
    await page.getByText("40 of 300 locations").waitFor();
    await press(page, "Next");
    await page.getByText("too many records").waitFor();
    await page.getByLabel("Location").fill("n7760");
    await expectTexts(page, FIGURES).toEqual(["7,761"]);
  });

  test("past 1,000 records every store and method is offered, and filters narrow the whole list", async () => {
    await board.service.ingest(
      nodeEvent("Zzz Café", 1, 6, { shipNode: "ZÜRICH", deliveryMethod: "LOCKER" }),
      nodeEvent("Zzz Mug", 1, 7, { shipNode: "ZÜRICH" }),
    );
    const page = await board.open();
    await page.getByLabel("Delivery method").selectOption("LOCKER");
    await expectTexts(page, PRODUCTS).toEqual(["Zzz Café"]);
    await page.getByLabel("Delivery method").selectOption("");
    await page.getByLabel("Location").fill("zurich");
    await expectTexts(page, PRODUCTS).toEqual(["Zzz Café", "Zzz Mug"]);
    await page.getByLabel("Search products").fill("cafe");
    await expectTexts(page, PRODUCTS).toEqual(["Zzz Café"]);
    await follow(page, "ZÜRICH");
    await expectTexts(page, NAMES).toEqual(["Zzz Café"]);
    expect(await page.getByLabel("Search products").inputValue()).toBe("cafe");

    await page.goto(`${board.service.url}/#tab=store`);
    await page.getByLabel("Store id").fill("zurich");
    await page.keyboard.press("Enter");
    await expectTexts(page, NAMES).toEqual(["Zzz Café", "Zzz Mug"]);
    expect(await page.inputValue(":focus")).toBe("ZÜRICH");
    expect(await page.locator("datalist option").last().getAttribute("value")).toBe("ZÜRICH");
    await expectTexts(page, "select option").toContain("LOCKER");
  });

  test("a page shrinks too where its snapshot has too many bytes", async () => {
    const spy = socketSpy();
    const extensions = { code: "LIMIT_EXCEEDED", limit: "snapshot" };
    spy.intercept = ({ name, variables }) =>
      name === "Stock" && variables.productIds.length > 3 && { message: "Too large.", extensions };
    const page = await board.open({}, { prepare: spy.prepare });
    await expectTexts(page, `${PRODUCTS}, .notice`).toEqual(CUPS.slice(0, 3));
  });
});
