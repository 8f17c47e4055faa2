import { beforeAll, expect, test } from "vitest";
import { describeBrowser, expectTexts } from "../support/browser.js";
import { at, nodeEvent, range } from "../support/events.js";
import { retire } from "../support/retire.js";
import {
  FIGURES,
  follow,
  inHours,
  PRODUCTS,
  press,
  STATE,
  sharedBoard,
  socketSpy,
} from "./board.js";

const NAMES = ".store .name";
const NARROW = { viewport: { width: 390, height: 760 } };

/** So that only a push or a window can be what brings a list up to date. */
function stopPolling(page) {
  return page.addInitScript(() => {
    const { setTimeout: original } = window;
    window.setTimeout = (callback, ms) => original(callback, ms >= 10_000 ? 3_600_000 : ms);
  });
}

/** Whether nothing covers or cuts off the element. */
function isInSight(page, selector) {
  return page.locator(selector).evaluate((cell) => {
    const { left, right, top, bottom } = cell.getBoundingClientRect();
    return [
      [left + 4, top + 4],
      [right - 4, bottom - 4],
    ].every(([x, y]) => cell.contains(document.elementFromPoint(x, y)));
  });
}

describeBrowser("the board's lists, as stock, time and the focus move", () => {
  const board = sharedBoard();
  const openStore = (store, show, prepare = stopPolling) =>
    board.open({ tab: "store", store, show }, { prepare });

  beforeAll(() =>
    board.service.ingest(
      range(12, 10).flatMap((product) =>
        range(45, 10).map((node) =>
          nodeEvent(`GRID-${product}`, 1, product * 100 + node, {
            shipNode: `STORE-${node}`,
            deliveryMethod: "SHIP_FROM_STORE",
          }),
        ),
      ),
    ),
  );

  test.each([
    ["out", { availableQuantity: 0 }, "Out"],
    ["low", { availableQuantity: 2 }, "2"],
    ["unknown", { availableQuantity: 9, toTs: at(0) }, "Expired"],
  ])(
    "records join and leave the list %j by updates and by the clock",
    async (show, listed, label) => {
      const { service } = board;
      const plenty = { availableQuantity: 9 };
      const event = (id, second, currentAvailability, futureAvailability = []) =>
        nodeEvent(id, second, 0, { shipNode: show, currentAvailability, futureAvailability });
      await service.ingest(event("A", 1, listed), event("B", 1, plenty), event("C", 1, listed));
      const page = await openStore(show, show);
      const expectListed = (...ids) =>
        expectTexts(page, `${NAMES}, ${FIGURES}`).toEqual(ids.flatMap((id) => [id, label]));
      await expectListed("A", "C");
      await service.ingest(event("A", 2, plenty), event("B", 2, listed), event("NEW", 2, listed));
      await expectListed("B", "C", "NEW");
      await retire(service, at(5), { productIds: ["NEW"], shipNodes: [show] });
      await expectListed("B", "C");

      const [first, second] = [inHours(2 / 3600), inHours(4 / 3600)];
      const then = listed.toTs ? [] : [{ ...listed, fromTs: second }];
      await service.ingest(
        event("A", 3, { ...plenty, toTs: second }, then),
        event("C", 3, listed, [{ ...plenty, fromTs: first }]),
      );
      await expectListed("A", "B");
    },
  );

  test("a list never opens on an empty page, and a page that empties is filled again", async () => {
    const event = (n, second, quantity, data = {}) =>
      nodeEvent(`P${n}`, second, quantity, { shipNode: "ELY", ...data });
    const restocked = { futureAvailability: [{ fromTs: at(9), availableQuantity: 9 }] };
    await board.service.ingest(
      range(60, 100).map((n) => event(n, 1, 0, restocked)),
      range(51, 200).map((n) => event(n, 1, 0)),
    );
    const page = await openStore("ELY", "out");
    await expectTexts(page, NAMES).toEqual(range(50, 200).map((n) => `P${n}`));
    await board.service.ingest(range(50, 200).map((n) => event(n, 2, 9)));
    await expectTexts(page, `${NAMES}, .pager, .blank`).toEqual(["P250"]);
  });

  test("rows never stay under another store, list, search or page that gets no answer", async () => {
    const spy = socketSpy();
    const page = await openStore("STORE-10", "all", spy.prepare);
    const shown = `${FIGURES}, .blank`;
    const go = (view) => page.goto(`${board.service.url}/#${new URLSearchParams(view)}`);
    await expectTexts(page, FIGURES).toHaveLength(12);
    spy.silent = true;
    await go({ tab: "store", store: "STORE-11" });
    await expectTexts(page, shown).toEqual(["Loading…"]);
    spy.silent = false;

    for (const [from, to] of [
      [{ tab: "store", store: "STORE-12" }, { store: "STORE-13" }],
      [{ tab: "store", store: "STORE-12" }, { search: "19" }],
      [{ search: "grid-10" }, { search: "grid-11" }],
      [{ search: "grid-10" }, { location: "store-11" }],
    ]) {
      await go(from);
      await expectTexts(page, `${STATE}, .blank, [aria-busy=true]`).toEqual(["Live"]);
      await expectTexts(page, FIGURES).toContain("1,012");
      spy.silent = true;
      for (const socket of spy.sockets) await socket.close();
      await expectTexts(page, STATE).toEqual(["Disconnected"]);
      await go({ ...from, ...to });
      await expectTexts(page, shown).toEqual(["This will load once the board is live."]);
      spy.silent = false;
      for (const socket of spy.sockets) await socket.close();
    }
    await expectTexts(page, FIGURES).toEqual(["1,011"]);

    spy.intercept = ({ name }) =>
      name === "Stock" && { message: "Not now.", extensions: { code: "UNAVAILABLE" } };
    await go({ search: "grid-12" });
    await expectTexts(page, `${PRODUCTS}, .notice`).toEqual(["Not now."]);
  });

  test("the arrow keys pass over missing cells, Enter chooses and Escape returns", async () => {
    await board.service.ingest(
      nodeEvent("KEY-A", 1, 1),
      nodeEvent("KEY-A", 1, 2, { shipNode: "YORK" }),
      nodeEvent("KEY-B", 1, 3),
      nodeEvent("KEY-C", 1, 4, { shipNode: "YORK" }),
    );
    const page = await board.open({ search: "KEY-" });
    await expectTexts(page, FIGURES).toHaveLength(4);
    await page.getByLabel("Delivery method").focus();
    for (const [key, figure] of Object.entries({ Tab: "1", ArrowRight: "2", ArrowDown: "4" })) {
      await page.keyboard.press(key);
      await expectTexts(page, ".cell:focus b").toEqual([figure]);
    }
    await page.keyboard.press("Enter");
    await expectTexts(page, ".detail:focus .figure b").toEqual(["4"]);
    await page.keyboard.press("Escape");
    await expectTexts(page, ".cell:focus b, .detail").toEqual(["4"]);
  });

  test("on a phone, the focused cell and a link's cell are in sight", async () => {
    const page = await board.open({ search: "grid" }, NARROW);
    await page.locator(".cell").first().focus();
    for (const [key, times] of Object.entries({ Right: 4, Down: 11, Left: 4, Up: 11 })) {
      for (const step of range(times)) {
        await page.keyboard.press(`Arrow${key}`);
        expect([key, step, await isInSight(page, ".cell:focus")]).toEqual([key, step, true]);
      }
    }

    // Its store is past the 40 that are drawn.
    const cell = { productId: "GRID-21", shipNode: "STORE-53", deliveryMethod: "SHIP_FROM_STORE" };
    for (const options of [NARROW, {}]) {
      const linked = await board.open({ search: "grid", ...cell }, options);
      await expectTexts(linked, "[aria-expanded=true] b, .figure b").toEqual(["2,153", "2,153"]);
      await expect.poll(() => isInSight(linked, "[aria-expanded=true]")).toBe(true);
    }
  });

  test("the focus goes to the row that takes the place of one that leaves", async () => {
    const event = (id, second, quantity) => nodeEvent(id, second, quantity, { shipNode: "RYE" });
    await board.service.ingest(["F1", "F2", "F3"].map((id) => event(id, 1, 0)));
    const page = await openStore("RYE", "out");
    const focused = "tr:has(:focus) .name";
    await page.locator(".cell").nth(1).focus();
    await board.service.ingest(event("F2", 2, 5));
    await expectTexts(page, focused).toEqual(["F3"]);

    await page.keyboard.press("Enter");
    await expectTexts(page, ".detail:focus h2").toEqual(["F3 at RYE"]);
    await board.service.ingest(event("F3", 2, 5));
    await expectTexts(page, `${NAMES}, .figure b`).toEqual(["F1", "5"]);
    await press(page, "Close");
    await expectTexts(page, focused).toEqual(["F1"]);

    await board.service.ingest(event("F1", 2, 5));
    await expectTexts(page, ".store:focus .blank").toEqual(["Nothing at RYE is out of stock."]);
    await follow(page, "Unknown");
    await expectTexts(page, ".blank").toEqual(["Nothing at RYE has an unknown figure."]);
  });
});
