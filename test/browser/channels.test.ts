import { beforeAll, expect, test } from "vitest";
import { writeConfig } from "../channels/shop.js";
import { settled, setVariants, storesFile } from "../channels/stored/feed.js";
import { describeBrowser, expectTexts, launchBrowser, openPage } from "../support/browser.js";
import { networkEvent, nodeEvent, range } from "../support/events.js";
import { follow, inHours, newService, PHONE, press, refocus, STATE, socketSpy } from "./board.js";

const ROWS = ".answers :is(.name, .answer b)";
const VERDICT = ".verdict :is(b, .reason)";
const WEB = { unitOfMeasure: "EACH", shipping: { distributionGroupId: "UK-WEB" } };

/** Stops the board's polls, so that only a push or a deadline can change what it shows. */
const withoutPolls = (page) =>
  page.addInitScript(() => {
    const original = setTimeout;
    window.setTimeout = (run, ms) => ([10_000, 30_000].includes(ms) ? 0 : original(run, ms));
  });

let version = Date.now() - 60_000;
const fresh = (data) => ({
  computeTs: new Date(++version).toISOString(),
  unitOfMeasure: "EACH",
  ...data,
});
const ship = (productId, quantity, data) => networkEvent(productId, 0, quantity, fresh(data));
const pick = (productId, shipNode, quantity, data) =>
  nodeEvent(productId, 0, quantity, fresh({ shipNode, deliveryMethod: "PICK", ...data }));

describeBrowser("the board's channels", () => {
  const channels = {
    web: { ...WEB, pickup: { storesFile: "stores.csv" } },
    outlet: { ...WEB, unitOfMeasure: "each", staleAfterSeconds: 1 },
  };
  let browser;
  let shop;
  const open = (view, { service = shop, ...options } = {}) =>
    openPage(browser, `${service.url}/#${new URLSearchParams({ tab: "channels", ...view })}`, {
      prepare: withoutPolls,
      ...options,
    });
  const submit = async (page, label, text) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  const level = (page, name) => follow(page.getByRole("navigation", { name: "Levels" }), name);

  beforeAll(async () => {
    const CONFIG_FILE = writeConfig(channels, { "stores.csv": storesFile("LEEDS", "YORK") });
    [browser, shop] = await Promise.all([launchBrowser(), newService({ CONFIG_FILE })]);
    await shop.ingest(
      [ship("MUG", 50), pick("MUG", "LEEDS", 2), pick("MUG", "YORK", 0)],
      [ship("TEE-S", 0), ship("TEE-M", 2), pick("TEE-S", "LEEDS", 7)],
    );
    await setVariants(shop, { TEE: ["TEE-S", "TEE-M", "TEE-L"] });
  });

  test("it shows each channel's state, and its answers live, by level and by store", async () => {
    await settled(shop);
    const page = await open({});
    await expectTexts(page, ".channel :is(h2, .tag, .problems li, small.problems)").toEqual([
      ...["web", "No problems in its config.", "outlet", "Stale"],
      'unitOfMeasure has "each", which matches no record. Did you mean "EACH"?',
    ]);
    await expectTexts(page, ".chosen .counts b").toEqual(["1", "2", "1", "0"]);
    await expectTexts(page, ROWS).toEqual([
      ...["MUG", "In stock", "TEE", "Low"],
      ...["TEE-M", "Low", "TEE-S", "Out of stock"],
    ]);
    const sizes = () =>
      expect.poll(() =>
        page.locator(".sizes a").evaluateAll((all) => all.map((a) => `${a.text} ${a.title}`)),
      );
    await sizes().toEqual(["S TEE-S: Out of stock", "M TEE-M: Low", "L TEE-L: Unknown"]);

    await follow(page.locator(".chosen"), "Low");
    await expectTexts(page, ".answers .name").toEqual(["TEE", "TEE-M"]);
    await shop.ingest(ship("TEE-L", 0));
    await sizes().toContain("L TEE-L: Out of stock");
    await shop.ingest(ship("MUG", 1));
    await expectTexts(page, ".answers .name").toEqual(["MUG", "TEE", "TEE-M"]);
    await shop.ingest(ship("MUG", 50));
    await expectTexts(page, ".answers .name").toEqual(["TEE", "TEE-M"]);
    await expectTexts(page, ".chosen .counts b").toEqual(["1", "2", "2", "0"]);

    await page.getByLabel("Shipping or store").selectOption("LEEDS");
    await expectTexts(page, ".answer").toEqual(["Low 2 left"]);
    await level(page, "In stock");
    await page.reload();
    await expectTexts(page, ".answers .name").toEqual(["TEE", "TEE-S"]);
    await sizes().toEqual(["S TEE-S: In stock", "M TEE-M: Unknown", "L TEE-L: Unknown"]);
    await shop.ingest(pick("TEE-M", "LEEDS", 30));
    await expectTexts(page, ".answer span").toEqual(["10 or more", "10 or more", "7 left"]);
  });

  test("any id is explained, by keyboard too, and a cell says what shoppers see", async () => {
    const page = await open({}, PHONE);
    await expectTexts(page, ".overview h2").toEqual([
      "Why does the site say that?",
      "web",
      "outlet",
    ]);
    await submit(page, "Product id", "<img src=x>");
    await expectTexts(page, VERDICT).toEqual(["Unknown", expect.stringContaining("<img src=x>")]);
    await page.keyboard.press("Escape");
    await page.locator("input:focus").waitFor();

    await page.locator(".answer").first().focus();
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await expectTexts(page, VERDICT).toEqual(["Low", expect.stringContaining('is "TEE-M"')]);
    await expectTexts(page, ".variants a").toEqual(["TEE-S", "TEE-M", "TEE-L"]);
    await page.keyboard.press("Escape");
    await expectTexts(page, ".answer:focus").toEqual(["Low 2 left"]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

    await submit(page, "Product id", "MUG");
    await follow(page.locator(".records"), "LEEDS");
    await expectTexts(page, ".cell-answers :is(a, .level, .reason)").toEqual([
      ...["web, for pickup at LEEDS", "Low", 'The record at the node "LEEDS" gives 2.'],
      ...["outlet, for pickup at LEEDS", "Unknown", expect.stringContaining('is "each"')],
    ]);
    await follow(page, "outlet, for pickup at LEEDS");
    await expectTexts(page, ".records .status").toEqual([
      "Another unit",
      "Another location",
      "Another delivery method",
    ]);
    await expectTexts(page, ".blank").toEqual([expect.stringContaining("no stores file")]);
  });

  test("what only the clock changes is shown, also at a store with no stored answers", async () => {
    await shop.ingest(ship("VASE", 2), pick("VASE", "HULL", 2, { unitOfMeasure: "each" }));
    const [listed, unlisted] = await Promise.all([
      open({ search: "vase", product: "VASE" }),
      open({ channel: "outlet", pickup: "HULL", product: "VASE" }),
    ]);
    await expectTexts(listed, `${ROWS}, .verdict b`).toEqual(["VASE", "Low", "Low"]);
    await expectTexts(unlisted, ".verdict b").toEqual(["Low"]);

    const currentAvailability = { availableQuantity: 9, toTs: inHours(2.5 / 3_600) };
    await shop.ingest(
      ship("VASE", 9, { currentAvailability }),
      pick("VASE", "HULL", 9, { currentAvailability, unitOfMeasure: "each" }),
    );
    await expectTexts(listed, `${ROWS}, .verdict b`).toEqual(["VASE", "Unknown", "Unknown"]);
    await expectTexts(unlisted, ".verdict b, .status").toEqual([
      "Unknown",
      "No window covers the present",
      "Another delivery method",
    ]);
  });

  test("no answer is shown under another channel, store, level or search", async () => {
    const spy = socketSpy();
    const page = await open({ product: "MUG" }, { prepare: spy.prepare });
    const shown = ".answer, .verdict";
    const changes = [
      () => follow(page, "outlet"),
      () => page.getByLabel("Shipping or store").selectOption("YORK"),
      () => level(page, "Unknown").then(() => press(page, "Close")),
      () => press(page, "Close").then(() => page.getByLabel("Search products").fill("tee")),
    ];
    for (const change of changes) {
      await expectTexts(page, ".answers .name, .verdict b").toEqual(
        expect.arrayContaining(["MUG", "In stock"]),
      );
      const before = page.url();
      spy.intercept = () => ({ message: "Not now.", extensions: { code: "UNAVAILABLE" } });
      await change();
      await expectTexts(page, shown).toEqual([]);
      spy.intercept = () => undefined;
      await page.goto(before);
    }
  });

  test("an explanation follows the config: a kept figure, a lower cap, a lost store, a bad edit", async () => {
    const web = { ...channels.web, keepExpired: true };
    const CONFIG_FILE = writeConfig({ web }, { "stores.csv": storesFile("LEEDS", "YORK") });
    const service = await newService({ CONFIG_FILE });
    const currentAvailability = { availableQuantity: 7, toTs: inHours(-1) };
    await service.ingest(pick("MUG", "LEEDS", 7, { computeTs: inHours(-2), currentAvailability }));
    await settled(service);
    const page = await open({ pickup: "LEEDS", product: "MUG" }, { service });
    const shown = ".answer span, .verdict :is(span, .caution), .channel .tag";
    const stale = expect.stringContaining("marked as stale");
    await expectTexts(page, shown).toEqual(["Stale", "7 left", "7 left", stale]);
    await expectTexts(page, ".counted small").toContainEqual(
      expect.stringContaining("7 kept from a window that has ended"),
    );

    const changed = { web: { ...web, maxQuantity: 5, staleAfterSeconds: 86_400 } };
    await service.reconfigure({ channels: changed });
    await expectTexts(page, shown).toEqual(["5 or more", "5 or more"]);

    await service.reconfigure({ channels: changed }, { "stores.csv": storesFile("YORK") });
    await expectTexts(page, `${shown}, .records, .notice`).toEqual(
      range(2).map(() => 'This channel has no store "LEEDS".'),
    );

    await service.reconfigure({ channels: { web: { maxQuantity: "many" } } });
    await refocus(page);
    await expectTexts(page, ".channels-main > .notice").toEqual([
      expect.stringContaining("was not loaded"),
    ]);
  });

  test("long lists have pages, and an unfinished channel says so", async () => {
    await shop.ingest(
      range(55, 10).map((n) => ship(`ZIP-${n}`, 5)),
      range(60).map((n) => pick("ZIP-39", `N${n}`, 1)),
    );
    await settled(shop);
    const page = await open({ search: "zip", product: "ZIP-39" });
    await expectTexts(page, ".records li").toHaveLength(50);
    await press(page, "Show more");
    await expectTexts(page, ".records li").toHaveLength(61);
    await press(page, "Next");
    await expectTexts(page, ".answers .name").toEqual(range(5, 60).map((n) => `ZIP-${n}`));

    const { storefront } = shop.app.services;
    await storefront.followers.update([]);
    await shop.sql("UPDATE channel SET rework_after = '' WHERE name = 'outlet'");
    await refocus(page);
    await expectTexts(page, "p.caution").toEqual([expect.stringContaining("being worked out")]);
    await storefront.followers.update(storefront.channels);
    await expectTexts(page, "p.caution").toEqual([]);
  });

  test("an event's id finds its change or its dead letter, and a long search says where it stopped", async () => {
    const CONFIG_FILE = writeConfig({ web: WEB });
    const service = await newService({ CONFIG_FILE });
    const events = [
      { ...ship("JUG", 4), id: "old" },
      { ...ship("JUG", 3), id: "good" },
      { ...ship("JUG", 2, { computeTs: "never" }), id: "bad" },
    ];
    await service.post("/events", JSON.stringify(events));
    const page = await open({ event: "good" }, { service });
    const found = ".detail :is(.product, .status, pre, .progress:not(:empty))";
    await expectTexts(page, found).toEqual([
      "JUG",
      "3 sellable, was 4",
      "No dead letter has this id.",
    ]);
    await submit(page, "Event id", "bad");
    await expectTexts(page, found).toEqual([
      "No change that is still in the log has this id.",
      JSON.stringify(events[2]),
    ]);

    // A search goes by positions, so only those at which a request ends need a row.
    await service.sql(`
      INSERT INTO change SELECT (jsonb_populate_record(change, jsonb_build_object('position', n))).*
      FROM change, (SELECT generate_series(3, 1100003, 100000) + shift FROM generate_series(-1, 0) AS shift) AS ends (n)
      WHERE position = 2 AND n BETWEEN 3 AND 1100002`);
    await service.sql(`UPDATE log_bound SET position = 1100002,
      token = (SELECT token FROM change WHERE position = 2) WHERE name = 'head'`);
    await submit(page, "Event id", "old");
    const stopped = [expect.stringContaining("Older changes have not been searched.")];
    await expectTexts(page, ".event-changes .progress").toEqual(stopped);
    await press(page, "Search further back");
    await expectTexts(page, ".event-changes :is(.status, .progress)").toEqual(["4 sellable", ""]);

    await press(page, "Search again");
    await expectTexts(page, ".event-changes .progress").toEqual(stopped);
    await submit(page, "Its product id, to search the whole log", "JUG");
    await expectTexts(page, ".event-changes :is(.status, .progress)").toEqual(["4 sellable", ""]);
    await follow(page.locator(".event-changes"), "JUG");
    await expectTexts(page, ".verdict b").toEqual(["Low"]);
  });

  test("Find searches again for an event that had not come yet", async () => {
    const page = await open({ event: "late" });
    await expectTexts(page, ".event-changes .progress").toEqual([
      expect.stringContaining("No change"),
    ]);
    await shop.ingest({ ...ship("JUG", 4), id: "late" });
    await press(page, "Find");
    await expectTexts(page, ".event-changes .status").toEqual(["4 sellable"]);
  });

  test("a reader sees every channel, a tenant only its own, and neither any dead letter", async () => {
    const service = await newService({
      CONFIG_FILE: writeConfig({ a: { ...WEB, tenantId: "A" }, b: { ...WEB, tenantId: "B" } }),
      ADMIN_KEYS: "admin",
      READ_KEYS: "reader",
      TENANT_READ_KEYS: "B=b-key",
    });
    const theirs = { ...ship("MUG", 50, { tenantId: "A" }), id: "theirs" };
    await service.as("admin").ingest(theirs, ship("MUG", 1, { tenantId: "B" }));
    const page = await open({ product: "MUG" }, { service });
    await submit(page, "Key or token", "reader");
    await expectTexts(page, ".channel h2, .answer b, .status").toEqual([
      ...["a", "b", "In stock"],
      ...["Counts", "Another tenant's"],
    ]);

    await press(page, "Forget key");
    await expectTexts(page, STATE).toEqual(["Key needed"]);
    await submit(page, "Key or token", "b-key");
    await expectTexts(page, ".channel h2, .answer b, .status").toEqual(["b", "Low", "Counts"]);
    await submit(page, "Event id", "theirs");
    await expectTexts(page, ".progress").toEqual([
      "No change that is still in the log has this id.",
      "They were not searched, since only an admin may read them.",
    ]);
    await page.goto(`${service.url}/#tab=channels&channel=a&product=MUG`);
    await expectTexts(page, ".channels .notice, .answer, .verdict").toEqual([
      "There is no channel “a” that you may read.",
    ]);
  });
});
