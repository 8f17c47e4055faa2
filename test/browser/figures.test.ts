import { expect, test } from "vitest";
import { describeBrowser, expectTexts } from "../support/browser.js";
import { at, networkEvent, newProduct, nodeEvent } from "../support/events.js";
import { retire } from "../support/retire.js";
import { FIGURES, inHours, PRODUCTS, sharedBoard } from "./board.js";

const HISTORY = "[aria-label=History]";
const WINDOWS = "[aria-label=Windows]";

describeBrowser("the board's figures", () => {
  const board = sharedBoard();

  /** Opens the board on a new product, with the events that `eventsOf` gives for its id. */
  async function openProduct(eventsOf, options = {}) {
    const id = newProduct();
    await board.service.ingest(eventsOf(id));
    return { id, service: board.service, page: await board.open({ search: id }, options) };
  }

  function withWindows(id, [currentAvailability, ...futureAvailability], shipNode = "LEEDS") {
    return nodeEvent(id, 1, 0, { shipNode, currentAvailability, futureAvailability });
  }

  test("an accepted event changes a cell, and a stale one does not", async () => {
    const york = { shipNode: "YORK" };
    const { id, service, page } = await openProduct((id) => [
      nodeEvent(id, 3, 10),
      nodeEvent(id, 1, 1, york),
    ]);
    await expectTexts(page, FIGURES).toEqual(["10", "1"]);
    await service.ingest(nodeEvent(id, 5, 9));
    await expectTexts(page, FIGURES).toEqual(["9", "1"]);

    // Pushes come in order, so a last one shows that the stale one was not on its way.
    const outcomes = await service.outcomes(nodeEvent(id, 1, 12), nodeEvent(id, 2, 0, york));
    expect(outcomes).toEqual(["STALE", "ACCEPTED"]);
    await expectTexts(page, FIGURES).toEqual(["9", "Out"]);
    expect(await page.locator(".cell time").first().getAttribute("datetime")).toBe(at(5));
  });

  test("markup in an event is shown as text", async () => {
    const markup = "<img src=x onerror=alert(1)>&#";
    const event = { ...nodeEvent(markup, 1, 5, { shipNode: markup, segment: markup }), id: markup };
    await board.service.ingest(event);
    const page = await board.open({ search: markup });
    await expectTexts(page, PRODUCTS).toEqual([`${markup}segment ${markup}`]);
    await page.click(".cell");
    await expectTexts(page, ".detail dd").toContain(markup);
    await expectTexts(page, ".detail h2").toEqual([`${markup} at ${markup}`]);
    await page.click("thead a");
    await expectTexts(page, ".store .name").toEqual([markup]);
    expect(await page.locator("main img").count()).toBe(0);
  });

  test("records are never added up, a missing one is not zero, and the unit always shows", async () => {
    const unitOfMeasure = "CASE";
    const { id, page } = await openProduct((id) => [
      nodeEvent(id, 1, 2, { unitOfMeasure, deliveryMethod: "PICK" }),
      nodeEvent(id, 1, 3, { unitOfMeasure }),
      nodeEvent(id, 1, 4, { unitOfMeasure, productClass: "OPEN_BOX" }),
      networkEvent(id, 1, 5, { unitOfMeasure, distributionGroupId: "LEEDS" }),
    ]);
    await expectTexts(page, ".location").toEqual(["LEEDSnetwork", "LEEDSnode"]);
    await expectTexts(page, PRODUCTS).toEqual([`${id}unit CASE`]);
    await expectTexts(page, "tbody .method").toEqual(["PICK", "SHP", "SHPclass OPEN_BOX"]);
    await expectTexts(page, `${FIGURES}, td > span`).toEqual(["–", "2", "5", "3", "–", "4"]);
    await page.getByLabel("Delivery method").selectOption("PICK");
    await expectTexts(page, FIGURES).toEqual(["2"]);
  });

  test("a chosen cell shows its own history and windows", async () => {
    const futureAvailability = [
      { fromTs: at(900), toTs: "2500-01-01T00:00:00Z", availableQuantity: 40 },
    ];
    const { id, service, page } = await openProduct((id) => [
      { ...nodeEvent(id, 1, 10), id: "first" },
      nodeEvent(id, 2, 77, { tenantId: "other" }),
      nodeEvent(id, 2, 88, { shipNode: "YORK" }),
    ]);
    await page.locator(".cell").first().click();
    await expectTexts(page, `${HISTORY} td`).toEqual(["10", at(1), "first"]);
    await service.ingest({ ...nodeEvent(id, 3, 9), id: "second" });
    await expectTexts(page, `${HISTORY} td`).toEqual(["9", at(3), "second", "10", at(1), "first"]);
    await page.hover(`${HISTORY} .u-over`);
    await expectTexts(page, `${HISTORY} figcaption span`).toEqual([`9 from ${at(3)}, second`]);
    await service.ingest(nodeEvent(id, 4, 9, { futureAvailability }));
    await expectTexts(page, `${WINDOWS} td`).toEqual(
      [
        ["9", "no start", "no end"],
        ["40", at(900), "no end"],
      ].flat(),
    );
  });

  test("in the history each event's windows hold until the next, and up to the present", async () => {
    const [nine, eight, six, four, three, two] = [9, 8, 6, 4, 3, 2].map((hours) => inHours(-hours));
    const event = (id, computeTs, availableQuantity, later) =>
      nodeEvent(id, 0, availableQuantity, {
        computeTs,
        futureAvailability: later.map(([fromTs, availableQuantity]) => ({
          fromTs,
          availableQuantity,
        })),
      });
    const { id, service, page } = await openProduct((id) => [
      event(id, nine, 10, [
        [eight, 0],
        [six, 50],
        [three, 7],
      ]),
      event(id, four, 49, []),
    ]);
    await page.click(".cell");
    const quantities = `.figure b, ${HISTORY} td:first-child`;
    await expectTexts(page, quantities).toEqual(["49", "49", "50", "0", "10"]);
    const pointAt = async (share) => {
      const plot = page.locator(`${HISTORY} .u-over`);
      await plot.hover({ position: { x: (await plot.boundingBox()).width * share, y: 20 } });
    };
    await pointAt(2 / 9);
    await expectTexts(page, `${HISTORY} figcaption span`).toEqual([`0 from ${eight}`]);

    // Its second window had begun when it was computed, and its third begins with the panel open.
    await service.ingest(
      event(id, two, 0, [
        [three, 25],
        [inHours(2 / 3600), 24],
      ]),
    );
    await expectTexts(page, quantities).toEqual(["24", "24", "25", "49", "50", "0", "10"]);
    await pointAt(0.95);
    await expectTexts(page, `${HISTORY} figcaption span`).toEqual([`25 from ${two}`]);
  });

  test("a cell shows the window that holds now, and is marked where none does", async () => {
    const ended = { toTs: inHours(-2.1), availableQuantity: 12 };
    const { id, service, page } = await openProduct((id) => [
      withWindows(id, [ended], "A"),
      withWindows(id, [ended, { fromTs: ended.toTs, availableQuantity: 3 }], "B"),
      withWindows(id, [{ fromTs: inHours(5), availableQuantity: 8 }], "C"),
    ]);
    await expectTexts(page, FIGURES).toEqual(["Expired", "3", "Not yet"]);
    await expectTexts(page, ".cell").toContain("Expired2 h ago");
    await page.locator(".cell").first().click();
    await expectTexts(page, ".figure b").toEqual(["Unknown"]);
    await page.getByText("The last one ended 2 h ago").waitFor();

    // No event marks the end of this one.
    await service.ingest(withWindows(id, [{ toTs: inHours(2 / 3600), availableQuantity: 5 }], "D"));
    await expectTexts(page, FIGURES).toEqual(["Expired", "3", "Not yet", "Expired"]);
  });

  test("ages and windows follow the service's clock, not the viewer's", async () => {
    const currentAvailability = { toTs: inHours(1), availableQuantity: 5 };
    const { page } = await openProduct(
      (id) => nodeEvent(id, 1, 0, { computeTs: inHours(-3.1), currentAvailability }),
      { prepare: (page) => page.clock.setSystemTime(inHours(48)) },
    );
    await page.locator(".cell").waitFor();
    expect(await page.locator(".cell > *").allTextContents()).toEqual(["5", "3 h ago"]);
  });

  test("a retirement takes the cell away, and shows in its history", async () => {
    const { id, service, page } = await openProduct((id) => [
      nodeEvent(id, 1, 12),
      nodeEvent(id, 1, 4, { shipNode: "YORK" }),
    ]);
    await page.locator(".cell").first().click();
    await expectTexts(page, ".figure b").toEqual(["12"]);
    await retire(service, at(5), { productIds: [id], shipNodes: ["LEEDS"] });
    await expectTexts(page, `${FIGURES}, .figure b`).toEqual(["4", "Retired"]);
    await expectTexts(page, `${HISTORY} td:first-child`).toEqual(["Retired", "12"]);

    await service.ingest(nodeEvent(id, 6, 2));
    await expectTexts(page, FIGURES).toEqual(["2", "4"]);
    await expectTexts(page, `${HISTORY} td:first-child`).toEqual(["2", "Retired", "12"]);
    await retire(service, at(9), { productIds: [id] });
    await page.getByText("No product id contains").waitFor();
  });

  test("the plot ahead draws a window that ends, and has room for long labels", async () => {
    const noteLabels = () => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.labelStarts = {};
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        window.labelStarts[text] = x - this.measureText(text).width;
        fillText.call(this, text, x, y);
      };
    };
    const { page } = await openProduct(
      (id) => withWindows(id, [{ toTs: inHours(24), availableQuantity: 1_000_000 }]),
      { prepare: (page) => page.addInitScript(noteLabels) },
    );
    await page.click(".cell");
    const isFilledAt = (share) =>
      page.locator(`${WINDOWS} canvas`).evaluate((canvas, share) => {
        const column = canvas.getContext("2d").getImageData(canvas.width * share, 20, 1, 80).data;
        return column.filter((value, index) => index % 4 === 3 && value > 0).length > 60;
      }, share);
    await expect.poll(() => isFilledAt(0.4)).toBe(true);
    expect(await isFilledAt(0.85)).toBe(false);
    expect(await page.evaluate("labelStarts['1,000,000']")).toBeGreaterThanOrEqual(0);
  });

  test("a cell flashes when it moves, and not when it is drawn again", async () => {
    const countFlashes = () => {
      const { animate } = Element.prototype;
      window.flashes = 0;
      Element.prototype.animate = function (...parameters) {
        window.flashes++;
        return animate.apply(this, parameters);
      };
    };
    const { id, service, page } = await openProduct((id) => nodeEvent(id, 1, 10), {
      prepare: (page) => page.addInitScript(countFlashes),
    });
    await expectTexts(page, FIGURES).toEqual(["10"]);
    await service.ingest(nodeEvent(id, 2, 9));
    await expect.poll(() => page.evaluate("flashes")).toBe(1);
    await page.getByLabel("Location").fill("nowhere");
    await page.getByText("at a location that matches “nowhere”").waitFor();
    await page.getByLabel("Location").fill("");
    await page.click(".cell");
    await expectTexts(page, ".figure b").toEqual(["9"]);
    expect(await page.evaluate("flashes")).toBe(1);
  });
});
