import { exec } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { describeBrowser, expectTexts, launchBrowser, openPage } from "../support/browser.js";
import { describePostgres, embeddedDatabase, postgresDatabase } from "../support/databases.js";
import { newProduct, nodeEvent } from "../support/events.js";
import { startIdentityProvider } from "../support/identity-provider.js";
import { freePort } from "../support/process.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";
import {
  FIGURES,
  follow,
  newService,
  press,
  STATE,
  setHidden,
  sharedBoard,
  socketSpy,
} from "./board.js";

describeBrowser("the board's connection", () => {
  const board = sharedBoard();

  async function runExample(page) {
    const command = await page.textContent(".command");
    await promisify(exec)(command, { env: { PATH: process.env.PATH, INGEST_KEY: "writer" } });
    await expectTexts(page, FIGURES).toEqual(["10"]);
  }

  test("an empty board's example works, and a second product joins the first", async () => {
    const service = await newService();
    const page = await board.open({}, { service });
    await expectTexts(page, ".intro code").toContain("npm run demo");
    await runExample(page);
    await service.ingest(nodeEvent("CUP", 1, 3));
    await expectTexts(page, FIGURES).toEqual(["10", "3"]);
  });

  test("it says when the service is away, and catches up once it is back", async () => {
    const database = await embeddedDatabase();
    const PORT = String(await freePort());
    const first = await startService({ ...database, PORT });
    await first.ingest(nodeEvent("A", 1, 10));
    const expected = /WebSocket connection to .* failed|Failed to load resource/;
    const page = await board.open({}, { service: first, expected });
    await page.click(".cell");
    await first.stop();
    await expectTexts(page, STATE).toEqual(["Disconnected"]);
    await expectTexts(page, FIGURES).toEqual(["10"]);

    const elsewhere = await startService(database);
    await elsewhere.ingest(nodeEvent("A", 2, 7));
    await elsewhere.stop();
    const second = await startService({ ...database, PORT });
    await expectTexts(page, STATE).toEqual(["Live"]);
    await expectTexts(page, `${FIGURES}, .figure b`).toEqual(["7", "7"]);
    await second.ingest(nodeEvent("A", 3, 6));
    await expectTexts(page, `${FIGURES}, .figure b`).toEqual(["6", "6"]);
  });

  /** Opens a new product with a figure of 10, on a page whose timers `pass` can hurry. */
  async function openSpied(service = board.service, options = {}) {
    const id = newProduct();
    await service.ingest(nodeEvent(id, 1, 10));
    const spy = socketSpy();
    const prepare = async (page) => {
      await page.clock.install();
      await spy.prepare(page);
    };
    const page = await board.open({ search: id }, { service, prepare, ...options });
    await expectTexts(page, FIGURES).toEqual(["10"]);
    const pass = async (seconds) => {
      for (let passed = 0; passed < seconds; passed += 2) {
        await page.clock.fastForward(2_000);
        // A round trip, so that the socket's answers keep up.
        await service.get("/readyz");
      }
    };
    return { id, spy, page, pass };
  }

  test("it notices a connection that goes silent without closing", async () => {
    const { id, spy, page, pass } = await openSpied();
    spy.silent = true;
    await board.service.ingest(nodeEvent(id, 2, 7));
    await pass(16);
    await expectTexts(page, STATE).toEqual(["Disconnected"]);
    spy.silent = false;
    await pass(16);
    await expectTexts(page, FIGURES).toEqual(["7"]);
  });

  test("a subscription that the service ends is started again", async () => {
    const { id, spy, page } = await openSpied();
    spy.intercept = ({ name }) =>
      name === "Stock" && { message: "Not now.", extensions: { code: "UNAVAILABLE" } };
    spy.fail("Stock", "UNAVAILABLE");
    await expectTexts(page, "[aria-busy=true] .notice").toEqual(["Not now."]);
    await board.service.ingest(nodeEvent(id, 2, 7));
    spy.intercept = () => undefined;
    await expectTexts(page, `${FIGURES}, .notice`).toEqual(["7"]);
  });

  test("an idle tab asks little, and a hidden one nothing", async () => {
    const { id, spy, page, pass } = await openSpied();
    await pass(40);
    spy.operations.length = 0;
    await pass(60);
    const queries = spy.operations.filter(({ query }) => query.startsWith("query"));
    expect(queries.length).toBeGreaterThan(0);
    expect(queries.length).toBeLessThanOrEqual(6);

    await setHidden(page, true);
    await expect.poll(() => spy.sockets.size).toBe(0);
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await board.service.ingest(nodeEvent(id, 2, 7));
    await pass(40);
    expect([spy.sockets.size, requests]).toEqual([0, []]);
    await setHidden(page, false);
    await expectTexts(page, `${STATE}, ${FIGURES}`).toEqual(["Live", "7"]);
  });

  describePostgres("on PostgreSQL", () => {
    test("the badge says when the database is down", async () => {
      const proxy = await startProxy((await postgresDatabase()).DATABASE_URL);
      const service = await startService({ DATABASE_URL: proxy.url });
      const { id, page } = await openSpied(service, { expected: /status of 503/ });
      proxy.cut();
      await page.clock.fastForward(10_000);
      await expectTexts(page, `${STATE}, ${FIGURES}`).toEqual(["Database down", "10"]);
      proxy.restore();
      await expectTexts(page, STATE).toEqual(["Live"]);
      await service.ingest(nodeEvent(id, 2, 7));
      await expectTexts(page, `${FIGURES}, .notice`).toEqual(["7"]);
    });
  });

  describe("with keys", () => {
    let service;
    beforeAll(async () => {
      service = await newService({
        READ_KEYS: "reader",
        TENANT_READ_KEYS: "A=of-a,C=of-c",
        TENANT_INGEST_KEYS: "C=writer",
        ADMIN_KEYS: "boss",
      });
    });
    async function enter(page, key) {
      await page.getByLabel("Key or token").fill(key);
      await page.keyboard.press("Enter");
    }

    test("each key that will not do is answered, and shows only what it may see", async () => {
      await service.as("boss").ingest(nodeEvent("PLAIN", 1, 10));
      const page = await board.open({ search: "PLAIN" }, { service });
      await expectTexts(page, STATE).toEqual(["Key needed"]);
      const refusal = "That key is not known, or has expired.";
      await enter(page, "wrong");
      await expectTexts(page, `${STATE}, .notice`).toEqual(["Key refused", refusal]);
      await enter(page, "wrong too");
      await expectTexts(page, ".notice").toEqual([`Attempt 2: ${refusal}`]);
      await enter(page, "reader");
      await page.getByText("not an admin's").waitFor();
      await press(page, "Dismiss");
      await expectTexts(page, `.tabs a, ${FIGURES}, .notice`).toEqual([
        "Products",
        "Store",
        "Channels",
        "10",
      ]);

      await press(page, "Forget key");
      await expectTexts(page, `${STATE}, ${FIGURES}`).toEqual(["Key needed"]);
      await enter(page, "boss");
      await page.reload();
      await follow(page, "Operations");
      await page.getByText("Events sent through GraphQL").waitFor();
    });

    test("a key may be pasted with the rest of its header", async () => {
      const page = await board.open({ tab: "operations" }, { service });
      for (const text of ["Bearer boss", " bearer  boss ", "Authorization: Bearer boss"]) {
        await enter(page, text);
        await page.getByRole("heading", { name: "Dead letters" }).waitFor();
        await expectTexts(page, STATE).toEqual(["Live"]);
        await press(page, "Forget key");
      }
    });

    test("Back does not bring a forgotten key out of the browser's memory", async () => {
      const browser = await launchBrowser({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });
      const page = await openPage(browser, `${service.url}/?first`, { expected: /WebSocket/ });
      await enter(page, "boss");
      await page.getByRole("link", { name: "Operations" }).waitFor();
      await page.goto(`${service.url}/?second`);
      await press(page, "Forget key");
      await page.evaluate(() => history.back());
      const shown = () => page.evaluate("location.search + document.body.innerText").catch(String);
      await expect.poll(shown).toMatch(/^\?first.*Key needed/s);
    });

    test("a token that expires takes its figures with it, and a new one brings them back", async () => {
      const { env, sign } = await startIdentityProvider();
      const service = await newService({ ...env, INGEST_KEYS: "writer" });
      await service.as("writer").ingest(nodeEvent("A", 1, 10));
      const page = await board.open({}, { service });
      await expectTexts(page, STATE).toEqual(["Key needed"]);
      await enter(page, await sign("freshstock:read", 8));
      await expectTexts(page, `${STATE}, ${FIGURES}`).toEqual(["Live", "10"]);
      await expectTexts(page, `${STATE}, ${FIGURES}, form .notice`).toEqual([
        "Key refused",
        "That key is not known, or has expired.",
      ]);
      await service.as("writer").ingest(nodeEvent("A", 2, 7));
      await enter(page, `Bearer ${await sign("freshstock:read", 600)}`);
      await expectTexts(page, `${STATE}, ${FIGURES}`).toEqual(["Live", "7"]);
    });

    test("with a tenant's key it shows that tenant's stock, live", async () => {
      const ingest = (second, quantity) =>
        service
          .as("boss")
          .ingest(
            nodeEvent("MUG", second, quantity, { tenantId: "A" }),
            nodeEvent("MUG", second, 70, { tenantId: "B" }),
            nodeEvent("SECRET", second, 80, { tenantId: "B" }),
          );
      await ingest(1, 4);
      const page = await board.open({}, { service });
      await enter(page, "of-a");
      await expectTexts(page, FIGURES).toEqual(["4"]);
      await page.click(".cell");
      await ingest(2, 3);
      await expectTexts(page, `${FIGURES}, .figure b`).toEqual(["3", "3"]);
      await follow(page, "LEEDS");
      await expectTexts(page, `.store .name, ${FIGURES}`).toEqual(["MUG", "3"]);
    });

    test("an empty board's example takes an ingest key", async () => {
      const page = await board.open({}, { service });
      await enter(page, "of-c");
      await page.getByText("Set INGEST_KEY").waitFor();
      await runExample(page);
    });
  });
});
