import { once } from "node:events";
import { createServer } from "node:http";
import { beforeEach, expect, test } from "vitest";
import { describeBrowser, expectTexts } from "../support/browser.js";
import { defer } from "../support/cleanup.js";
import { embeddedDatabase } from "../support/databases.js";
import { at, jsonLines, newProduct, nodeEvent, range } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { startReceiver, webhookSettings } from "../support/receiver.js";
import { startService } from "../support/service.js";
import {
  follow,
  newService,
  PHONE,
  press,
  refocus,
  STATE,
  setHidden,
  sharedBoard,
  socketSpy,
} from "./board.js";

const BODIES = ".letters pre";
const OUTCOME = ".outcome";

describeBrowser("the board's operations", () => {
  let now;
  const board = sharedBoard(() => now ?? Date.parse(at(0)));
  beforeEach(async () => {
    now = Date.parse(at(0));
    await board.service.sql("DELETE FROM dead_letter");
  });

  const open = (options) => board.open({ tab: "operations" }, options);
  const post = (...events) => board.service.post("/events", jsonLines(events.flat()));
  const odd = (name) => ({ type: name });
  const bodies = (...names) => names.map((name) => JSON.stringify(odd(name)));
  /** Invalid until the service's clock reaches it. */
  const early = () => nodeEvent(newProduct(), 900, 5);
  const row = (page, text) => page.locator(".letters li", { hasText: text });
  const confirm = (page, name) => press(page.getByRole("dialog"), name);
  const storedIds = async () => (await board.service.deadLetters()).map(({ id }) => id);

  test("the list holds still, offers new letters, and names what it discards", async () => {
    await post(odd("<img src=x>"), odd("target"));
    const [first, target] = await storedIds();
    const page = await open();
    await expectTexts(page, BODIES).toEqual(bodies("target", "<img src=x>"));
    const place = await row(page, "target").boundingBox();

    await post(odd("newcomer"), early());
    await setHidden(page, true);
    await expectTexts(page, "[role=status]").toEqual(["Connecting"]);
    await setHidden(page, false);
    await page.getByRole("button", { name: "Show new letters" }).waitFor();
    expect(await row(page, "target").boundingBox()).toEqual(place);

    await press(row(page, "target"), "Discard");
    await confirm(page, "Cancel");
    await press(row(page, "target"), "Discard");
    await expectTexts(page, "dialog :is(h2, pre)").toEqual([
      `Discard letter ${target}?`,
      ...bodies("target"),
    ]);
    await confirm(page, "Discard");
    await expectTexts(page, `${OUTCOME}, .count`).toEqual([`Letter ${target} was discarded.`, "3"]);
    expect(await row(page, "target").boundingBox()).toEqual(place);
    expect((await storedIds())[0]).toBe(first);

    await press(page, "Show new letters");
    await expectTexts(page, BODIES).toEqual([
      expect.stringContaining("computeTs"),
      ...bodies("newcomer", "<img src=x>"),
    ]);
    expect(await page.locator("main img").count()).toBe(0);
  });

  test("a replay says whether the letter was kept, and a double click replays one", async () => {
    const events = [early(), early()];
    await post(events);
    const [older, newer] = await storedIds();
    const spy = socketSpy();
    const page = await open({ prepare: spy.prepare });
    const replay = row(page, events[1].data.productId).getByRole("button", { name: "Replay" });
    await replay.click();
    await page.getByText(`Letter ${newer} was kept as still invalid: data.computeTs`).waitFor();

    now = Date.parse(at(900));
    await replay.dblclick({ delay: 150 });
    await expectTexts(page, `${OUTCOME}, .count, .removal`).toEqual([
      `Letter ${newer} was accepted and removed.`,
      "1",
      "Replayed",
    ]);
    expect(spy.operations.filter(({ name }) => name === "Replay")).toHaveLength(2);
    expect(await storedIds()).toEqual([older]);
  });

  test("it says where a letter had already gone, and the message goes too", async () => {
    await post(odd("first"), odd("second"), odd("third"));
    const [first, second] = await storedIds();
    const page = await open({ prepare: (page) => page.clock.install() });
    await expectTexts(page, BODIES).toHaveLength(3);
    await board.service.sql("DELETE FROM dead_letter");
    const gone = (id) => [`Letter ${id} was already gone, so nothing was done.`];
    await press(row(page, '"first"'), "Discard");
    await confirm(page, "Discard");
    await expectTexts(page, OUTCOME).toEqual(gone(first));
    await press(row(page, '"second"'), "Replay");
    await expectTexts(page, OUTCOME).toEqual(gone(second));
    await page.clock.runFor(12_500);
    await expectTexts(page, OUTCOME).toEqual([""]);
  });

  test("a letter whose body was cut says so, and is not replayed", async () => {
    await post(nodeEvent("A", 1, 1, { itemAttributes: "x".repeat(2 ** 20) }), odd("other"));
    const page = await open(PHONE);
    const cut = row(page, "too long to keep whole");
    expect(await cut.getByRole("button", { name: "Replay" }).isDisabled()).toBe(true);
    await press(page.locator(".causes li", { hasText: "larger than" }), "Replay all");
    await confirm(page, "Replay");
    await expectTexts(page, OUTCOME).toEqual([
      "Of 1 letter: 1 kept as too long to have been stored whole.",
    ]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  });

  test("a whole cause is discarded or replayed, but no letter that came later", async () => {
    await post(
      range(1_100).map((n) => odd(`odd-${n}`)),
      range(3).map(early),
    );
    const page = await open();
    await expectTexts(page, ".cause b").toEqual(["1,100", "3"]);
    await page.locator(".cause").last().click();
    await expectTexts(page, BODIES).toHaveLength(3);

    await press(page.locator(".causes li").first(), "Discard all");
    await expectTexts(page, "dialog h2").toEqual(["Discard 1,100 letters?"]);
    await post(odd("latecomer"));
    await confirm(page, "Discard");
    await expectTexts(page, OUTCOME).toEqual(["Of 1,100 letters: 1,100 discarded."]);
    await expectTexts(page, ".cause b").toEqual(["3", "1"]);

    now = Date.parse(at(900));
    await press(page.locator(".causes li").first(), "Replay all");
    await confirm(page, "Replay");
    await expectTexts(page, `${OUTCOME}, .blank`).toEqual([
      "Of 3 letters: 3 accepted and removed.",
      "No letter has this cause.",
    ]);
    await press(page, "Show letters of every cause");
    await expectTexts(page, BODIES).toEqual(bodies("latecomer"));
  });

  /** Starts on 1,000 letters, and holds the second call until `release`. */
  async function startRun(action, options = {}) {
    await post(range(1_000).map((n) => odd(`odd-${n}`)));
    const spy = socketSpy();
    const calls = () => spy.operations.filter(({ name }) => name === action).length;
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    spy.hold = ({ name }) => name === action && calls() === 2 && released;
    const page = await open({ prepare: spy.prepare, ...options });
    await press(page, `${action} all`);
    await confirm(page, action);
    await expectTexts(page, `dialog, ${OUTCOME}, .progress`).toEqual([
      `${action}ing 1,000 letters…`,
      "200 done",
    ]);
    return { page, spy, calls, release };
  }
  const storedCount = async () =>
    (await board.service.query("{ status { deadLetterCount } }")).deadLetterCount;

  test("Escape really stops a discard, and the board says how far it came", async () => {
    const { page, calls, release } = await startRun("Discard");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await expectTexts(page, OUTCOME).toEqual(["Stopping…"]);
    release();
    const report = "Stopped. Of 1,000 letters: 400 discarded, 600 left alone.";
    await expectTexts(page, `${OUTCOME}, .count`).toEqual([report, "600"]);
    expect([calls(), await storedCount()]).toEqual([2, 600]);
    await page.keyboard.press("Enter");
    await expectTexts(page, OUTCOME).toEqual([""]);
  });

  test("a replay's progress and Stop stay in view, on a phone and in another view", async () => {
    const { page, calls, release } = await startRun("Replay", PHONE);
    await follow(page, "Products");
    const bar = await page.locator(".work-bar").boundingBox();
    expect(bar.y + bar.height).toBeLessThan(PHONE.viewport.height);
    expect(bar.x + bar.width).toBeLessThan(PHONE.viewport.width);
    await press(page, "Stop");
    release();
    await expectTexts(page, OUTCOME).toEqual([
      "Stopped. Of 1,000 letters: 400 kept as still invalid, 600 left alone.",
    ]);
    expect(calls()).toBe(2);
  });

  test("a run that loses its connection says what is unsure, and does not start again", async () => {
    const { page, spy, calls } = await startRun("Discard");
    for (const socket of spy.sockets) await socket.close();
    await expectTexts(page, `${STATE}, ${OUTCOME}, .count`).toEqual([
      "Live",
      "Stopped. The connection was lost. " +
        "Of 1,000 letters: 200 discarded, 200 sent but not confirmed, 600 left alone.",
      "800",
    ]);
    expect(calls()).toBe(2);
  });

  test("while it is disconnected, each action says why it waits", async () => {
    await post(odd("target"), early());
    const proxy = await startProxy(board.service.url);
    const service = { url: new URL(proxy.url).origin };
    const page = await open({ service, expected: /WebSocket|Failed to load resource/ });
    await press(row(page, "target"), "Discard");
    proxy.cut();
    const waiting = ["You can confirm this once the board is live again."];
    await expectTexts(page, "dialog .notice").toEqual(waiting);
    await expectTexts(page, "dialog [aria-disabled=true]").toEqual(["Discard"]);
    await confirm(page, "Cancel");

    await press(row(page, "target"), "Replay");
    await expectTexts(page, OUTCOME).toEqual(["Nothing was done: the board is not live."]);
    await page.locator(".cause", { hasText: "type" }).click();
    await page.getByText("The letters are listed once the board is live.").waitFor();
    await expectTexts(page, BODIES).toEqual([]);
    await press(page.locator(".causes li", { hasText: "type" }), "Discard all");
    await expectTexts(page, "dialog .notice").toEqual(waiting);

    proxy.restore();
    await confirm(page, "Discard");
    await expectTexts(page, OUTCOME).toEqual(["Of 1 letter: 1 discarded."]);
  });

  test("new letters are offered, and shown, for the chosen cause", async () => {
    await post(odd("first"), early());
    const page = await open();
    await page.locator(".cause", { hasText: "type" }).click();
    await expectTexts(page, BODIES).toEqual(bodies("first"));
    await post(early());
    await refocus(page);
    await expectTexts(page, ".count, .dead-letters header button").toEqual(["3"]);
    await post(odd("second"));
    await refocus(page);
    await press(page, "Show new letters");
    await expectTexts(page, BODIES).toEqual(bodies("second", "first"));
  });

  test("emptying the last page turns back to the one before", async () => {
    await post(range(11).map((n) => odd(`odd-${n}`)));
    const page = await open();
    await press(page, "Next");
    await expectTexts(page, BODIES).toEqual(bodies("odd-0"));
    await press(row(page, "odd-0"), "Discard");
    await confirm(page, "Discard");
    await expectTexts(page, BODIES).toHaveLength(10);
    await expectTexts(page, ".pager").toEqual([]);
  });

  test("sources and webhooks say what they are, and why they fail", async () => {
    const bucket = createServer((_request, response) => {
      response.writeHead(403).end("<Error><Code>AccessDenied</Code></Error>");
    }).listen(0, "127.0.0.1");
    await once(bucket, "listening");
    defer(() => bucket.close().closeAllConnections());
    const receiver = (await startReceiver()).refuse();
    const service = await newService({
      ...webhookSettings({ crm: { url: receiver.url } }),
      S3_BUCKETS: "events",
      S3_ENDPOINT: `http://127.0.0.1:${bucket.address().port}`,
      S3_ACCESS_KEY_ID: "test",
      S3_SECRET_ACCESS_KEY: "test",
    });
    const page = await open({ service });
    await expectTexts(page, "[aria-label=Webhooks] td").toEqual(["crm", "never", "nothing"]);
    await service.ingest(nodeEvent("A", 1, 1));
    await service.query("mutation { replayDeadLetters(ids: [1]) { invalid } }");
    await expect
      .poll(() => refocus(page).then(() => page.locator(".error, .tag").allTextContents()))
      .toEqual(["2 failing", expect.stringContaining("403"), expect.stringContaining("500")]);
    await expectTexts(page, "[aria-label=Sources] td:has(small)").toEqual([
      "inboxFiles put in the inbox folder",
      "mutationEvents sent through GraphQL",
      "replayDead letters that an admin tried again",
    ]);

    await service.post("/events", "[]", { "content-encoding": "<b>br</b>" });
    await expect
      .poll(() => refocus(page).then(() => page.locator(".refusal").allTextContents()))
      .toEqual([expect.stringMatching(/^Last refusal, .+: 400 to this machine: .*"<b>br<\/b>"/)]);
  });

  test("on a phone, a bad config and a webhook's next retry come before the letters", async () => {
    const { url } = (await startReceiver()).refuse();
    const env = { ...(await embeddedDatabase()), ...webhookSettings({ crm: { url } }) };
    const service = await startService(env, Date.now, { firstRetryMs: 9e5, maxRetryMs: 9e5 });
    const page = await open({ service, ...PHONE });
    const cardsInOrder = async () => {
      await refocus(page);
      return page
        .locator(".admin .card")
        .evaluateAll((cards) =>
          cards.sort((a, b) => a.offsetTop - b.offsetTop).map((card) => card.ariaLabel),
        );
    };
    await expect.poll(cardsInOrder).toEqual(["Dead letters", "Sources", "Webhooks"]);

    await service.ingest(nodeEvent("A", 1, 1));
    await service.reconfigure({ "<b>chanels</b>": {} });
    await expect.poll(cardsInOrder).toEqual(["Config file", "Webhooks", "Dead letters", "Sources"]);
    await expectTexts(page, ".tag, .error").toEqual([
      "2 failing",
      expect.stringMatching(/^Not loaded: .*<b>chanels<\/b>/s),
      expect.stringMatching(/500.*Last tried .+\. Next retry in \d+ min\.$/),
    ]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);

    await service.reconfigure({});
    await service.post("/events", "[]", { "content-encoding": "br" });
    await expect.poll(cardsInOrder).toEqual(["Sources", "Dead letters", "Webhooks"]);
  });
});
