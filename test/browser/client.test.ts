import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { span, startShop, windows } from "../channels/shop.js";
import { blockWith } from "../docs/manual.js";
import { describeBrowser, expectTexts, launchBrowser } from "../support/browser.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { newProduct, nodeEvent, range } from "../support/events.js";
import { startNginx } from "../support/nginx.js";
import { startProxy } from "../support/proxy.js";

let shop;
let id;
/** The site's files, by path. It is on another origin than the service. */
const files = new Map();
let site;

beforeAll(async () => {
  const server = createServer(({ url }, response) => {
    response.setHeader(
      "content-type",
      url.endsWith(".js") ? "text/javascript" : "text/html; charset=utf-8",
    );
    response.end(files.get(url) ?? "");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close());
  site = `http://127.0.0.1:${server.address().port}`;
  const env = { WEB_PAGES: "false", READ_KEYS: "staff", ALLOWED_ORIGINS: site };
  shop = await startShop({ "uk-web": { public: true }, staff: {} }, { env });
  await shop.ingest(nodeEvent("FRESH", 100, 1));
});
beforeEach(async () => {
  id = newProduct();
  shop.clock.second = 100;
  await expect.poll(() => shop.metric("freshstock_sockets")).toBe(0);
});

test("the client is served to any origin, can be cached, and is under 15 kB gzipped", async () => {
  const url = `${shop.url}/storefront/client.js`;
  const reply = await fetch(url, { headers: { origin: "https://other.example" } });
  expect(reply.headers.get("access-control-allow-origin")).toBe("*");
  expect(reply.headers.get("cache-control")).toContain("public");
  expect(gzipSync(await reply.text()).length).toBeLessThan(15_000);
  const again = await fetch(url, { headers: { "if-none-match": reply.headers.get("etag") } });
  expect(again.status).toBe(304);
});

describeBrowser("the browser client", () => {
  let browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });

  /** Opens a page of the site, whose clock the test can move on. It fails on an exception. */
  async function open(html, service = shop.url) {
    files.set(
      "/",
      `<!doctype html><html lang="en-GB">${html}`.replaceAll("https://stock.example", service),
    );
    const page = await browser.newPage({ timezoneId: "UTC" });
    const errors = [];
    page.on("pageerror", ({ message }) => message === "expected" || errors.push(message));
    defer(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.clock.install();
    await page.goto(site);
    return page;
  }

  const SCRIPT = `<script type="module">
    import { createStockClient } from "https://stock.example/storefront/client.js";
    const stock = createStockClient("https://stock.example/storefront/uk-web/");
    const seen = [];
    const note = (pick) => (answer, error) => seen.push(answer ? pick(answer) : error.code);
    Object.assign(window, { createStockClient, stock, seen, note });
  </script>`;
  const badge = (product, more = "") =>
    `<freshstock-badge channel="https://stock.example/storefront/uk-web" product="${product}" ${more}></freshstock-badge>`;
  const expectSeen = (page) => expect.poll(() => page.evaluate("seen"));
  const expectBadge = (page) =>
    expect.poll(() =>
      page.$eval("freshstock-badge", (b) => [
        b.textContent,
        b.getAttribute("level"),
        b.hasAttribute("stale"),
      ]),
    );
  const connections = () =>
    Promise.all(["sockets", "subscribers"].map((name) => shop.metric(`freshstock_${name}`)));

  test("the manual's two lines show each level, a date, and that an answer is stale", async () => {
    const page = await open(
      blockWith("docs/client.md", "<freshstock-badge").replace("MUG-BLUE", id),
    );
    await expectBadge(page).toEqual(["Stock unknown", "UNKNOWN", false]);
    const due = windows(span(0, 400 * 86_400_000, 0), {
      fromTs: "2100-03-01T12:00:00Z",
      availableQuantity: 8,
    });
    for (const [second, quantity, data, ...shown] of [
      [1, 0, {}, "Out of stock", "OUT_OF_STOCK"],
      [2, 0, due, "Available from 1 Mar 2100", "OUT_OF_STOCK"],
      [3, 2.5, {}, "Only 2.5 left", "LOW_STOCK"],
      [4, 50, {}, "In stock", "IN_STOCK"],
    ]) {
      await shop.ingest(nodeEvent(id, second, quantity, data));
      await expectBadge(page).toEqual([...shown, false]);
      expect(await page.locator('[available-from^="2100"]').count()).toBe(data === due ? 1 : 0);
    }
    shop.clock.second = 9_000;
    await expectBadge(page).toEqual(["In stock (may be out of date)", "IN_STOCK", true]);
  });

  test("the manual's style colours a badge, and its listener gets the answer", async () => {
    await shop.ingest(nodeEvent(id, 1, 9));
    const imports = { "freshstock/client": "https://stock.example/storefront/client.js" };
    const page = await open(`<script type="importmap">${JSON.stringify({ imports })}</script>
      <style>${blockWith("docs/client.md", "color: green")}</style> ${badge(id)}
      <script>window.seen = []; console.log = (text) => seen.push(text);</script>
      <script type="module">${blockWith("docs/client.md", "stock.watchProduct").replace("MUG-BLUE", id)}</script>`);
    await expectSeen(page).toEqual(["IN_STOCK"]);
    await expect
      .poll(() => page.$eval("freshstock-badge", (b) => getComputedStyle(b).color))
      .toBe("rgb(0, 128, 0)");
  });

  test("a badge takes a shop's words as text, a store, and a new product", async () => {
    const other = newProduct();
    await shop.ingest(
      nodeEvent(id, 1, 1.5),
      nodeEvent(id, 1, 2, { deliveryMethod: "PICK" }),
      nodeEvent(other, 1, 9),
    );
    const page = await open(`${SCRIPT}<p lang="de" data-text-low-stock="<b>Noch {quantity}">
      ${badge(id)} ${badge(id, 'store="LEEDS" lang="en_GB" data-text-low-stock="{quantity} in Leeds"')}`);
    await expectTexts(page, "freshstock-badge").toEqual(["<b>Noch 1,5", "2 in Leeds"]);
    const atOnce = await page.$eval(
      "freshstock-badge",
      (b, product) => {
        b.setAttribute("product", product);
        return b.getAttribute("level");
      },
      other,
    );
    expect(atOnce).toBeNull();
    await expectTexts(page, "freshstock-badge").toEqual(["In stock", "2 in Leeds"]);
  });

  test("badges share a subscription for every 250, a bad id spoils no other, and all is let go", async () => {
    await shop.ingest(nodeEvent(id, 1, 2));
    const badges = (ids) => ids.map((each) => badge(each)).join("");
    const page = await open(SCRIPT + badges([id, ` ${id} `, "x".repeat(256), ...range(200)]));
    const expectLive = (count) => expect.poll(() => page.locator("[level]").count()).toBe(count);
    const add = (ids) =>
      page.evaluate(
        (html) => document.body.insertAdjacentHTML("beforeend", html),
        badges(ids).replaceAll("https://stock.example", shop.url),
      );
    await expectLive(202);
    await add([id, "LATER"]);
    await expectLive(204);
    await expect.poll(connections).toEqual([1, 1]);
    await add(range(100, 200));
    await expectLive(304);
    await expect.poll(connections).toEqual([1, 2]);
    await shop.ingest(nodeEvent(id, 2, 1));
    await expectTexts(page, '[level="LOW_STOCK"]').toEqual(Array(3).fill("Only 1 left"));
    await page.evaluate(() => document.body.replaceChildren());
    await expect.poll(connections).toEqual([0, 0]);
  });

  test("a basket is live, errors have codes, and a listener that throws harms no other", async () => {
    const page = await open(SCRIPT);
    await page.evaluate((productId) => {
      stock.watchProduct(productId, () => {
        throw new Error("expected");
      });
      stock.watchProduct(productId, ({ level }) => Object.assign(window, { level }));
      stock.watchBasket(
        [{ productId, quantity: 2, price: 18 }],
        note(({ lines, maxQuantity }) => `${lines[0].status} ${maxQuantity}`),
      );
    }, id);
    await expectSeen(page).toEqual(["UNKNOWN 10"]);
    await shop.ingest(nodeEvent(id, 1, 2));
    await expectSeen(page).toEqual(["UNKNOWN 10", "AVAILABLE 10"]);
    await expect.poll(() => page.evaluate("level")).toBe("LOW_STOCK");
    await page.evaluate(
      () => void stock.watchBasket([{ productId: "A", quantity: -2 }], note(String)),
    );
    await expectSeen(page).toEqual(["UNKNOWN 10", "AVAILABLE 10", "BAD_USER_INPUT"]);
    const ask = (query) =>
      page.evaluate((text) => stock.query(text).catch(({ code }) => code), query);
    expect([await ask("{ __typename }"), await ask("{ nothing }")]).toEqual([
      { __typename: "Query" },
      "BAD_USER_INPUT",
    ]);
  });

  test("a channel that is not public is asked with a new token each time", async () => {
    const page = await open(SCRIPT);
    await page.evaluate((url) => {
      const tokens = ["expired", "staff"];
      createStockClient(url, { token: async () => tokens.shift() }).watchProduct(
        "FRESH",
        note(({ quantity }) => quantity),
      );
    }, `${shop.url}/storefront/staff`);
    await expectSeen(page).toEqual(["UNAUTHENTICATED", 1]);
  });

  const ROUTES = [
    ["a WebSocket", async () => shop.url],
    ["server-sent events", () => startNginx(`location / { proxy_pass ${shop.url}; }`)],
  ];
  describe.skipIf(!process.env.TEST_NGINX).each(ROUTES)("over %s", (_name, front) => {
    test("it says when the link is cut or silent, and catches up", async () => {
      const proxy = await startProxy(await front());
      await shop.ingest(nodeEvent(id, 1, 1));
      const page = await open(SCRIPT + badge(id), new URL(proxy.url).origin);
      await page.evaluate(
        (productId) =>
          void stock.watchProduct(
            productId,
            note(({ quantity }) => quantity),
          ),
        id,
      );
      await expectSeen(page).toEqual([1]);
      await shop.ingest(nodeEvent(id, 2, 2));
      await expectSeen(page).toEqual([1, 2]);

      proxy.cut();
      await expectBadge(page).toEqual(["Checking stock…", null, false]);
      await shop.ingest(nodeEvent(id, 3, 3));
      proxy.restore();
      await expectSeen(page).toEqual([1, 2, "OFFLINE", 3]);

      proxy.swallow();
      await shop.ingest(nodeEvent(id, 4, 4));
      await page.clock.runFor(12_000);
      expect((await page.evaluate("seen")).slice(0, 5)).toEqual([1, 2, "OFFLINE", 3, "OFFLINE"]);
      await expectSeen(page).toEqual([1, 2, "OFFLINE", 3, "OFFLINE", 4]);
    });
  });

  test("a quiet socket that answers its pings stays live", async () => {
    const page = await open(SCRIPT);
    let pongs = 0;
    page.on("websocket", (socket) =>
      socket.on("framereceived", ({ payload }) => payload.includes("pong") && pongs++),
    );
    await page.evaluate(
      () =>
        void stock.watchProduct(
          "FRESH",
          note(({ quantity }) => quantity),
        ),
    );
    await expectSeen(page).toEqual([1]);
    await expect.poll(() => page.clock.runFor(1_000).then(() => pongs)).toBeGreaterThan(3);
    expect(await page.evaluate("seen")).toEqual([1]);
  });

  test("where a handshake hangs it uses events, which a hidden page gives up", async () => {
    const page = await open(SCRIPT);
    await page.evaluate(() => {
      window.WebSocket = class {
        close() {}
      };
      stock.watchBasket(
        [{ productId: "FRESH" }],
        note(({ available }) => available),
      );
    });
    await page.clock.runFor(4_000);
    await expectSeen(page).toEqual([true]);
    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await hide(true);
    await page.clock.runFor(60_000);
    await expect.poll(connections).toEqual([0, 0]);
    await hide(false);
    await expectSeen(page).toEqual([true, "OFFLINE", true]);
  });

  describe("from the packed package", () => {
    let project;
    beforeAll(() => {
      project = scratchFolder();
      const folder = join(project, "node_modules/freshstock");
      mkdirSync(folder, { recursive: true });
      const packing = ["pack", "--ignore-scripts", "--silent", "--pack-destination", project];
      const tarball = String(execFileSync("npm", packing)).trim().split("\n").at(-1);
      execFileSync("tar", ["-xf", join(project, tarball), "-C", folder, "--strip-components=1"]);
      for (const name of ["react", "react-dom"]) {
        symlinkSync(resolve("node_modules", name), join(project, "node_modules", name));
      }
      writeFileSync(join(project, "hook.mjs"), blockWith("docs/client.md", "function useStock"));
    });

    test("the React hook follows its product in a bundle", async () => {
      const contents = `import { createElement as h, StrictMode } from "react";
        import { createRoot } from "react-dom/client";
        import { useStock } from "./hook.mjs";
        window.seen = [];
        function Stock({ id }) {
          const stock = useStock("${shop.url}/storefront/uk-web", id);
          const text = id + " " + (stock && stock.quantity);
          if (seen.at(-1) !== text) seen.push(text);
          return text;
        }
        window.root = createRoot(document.querySelector("main"));
        window.render = (id) => root.render(h(StrictMode, null, h(Stock, { id })));`;
      const { outputFiles } = await build({
        stdin: { contents, resolveDir: project },
        bundle: true,
        write: false,
      });
      files.set("/app.js", outputFiles[0].text);
      await shop.ingest(nodeEvent(id, 1, 5));
      const page = await open('<main></main><script src="/app.js"></script>');
      await page.evaluate((product) => render(product), id);
      await expectTexts(page, "main").toEqual([`${id} 5`]);
      await shop.ingest(nodeEvent(id, 2, 4));
      await expectTexts(page, "main").toEqual([`${id} 4`]);
      await page.evaluate(() => render("FRESH"));
      await expectSeen(page).toEqual([`${id} null`, `${id} 5`, `${id} 4`, "FRESH null", "FRESH 1"]);
      await page.evaluate(() => root.unmount());
      await expect.poll(connections).toEqual([0, 0]);
    });

    test("the hook renders on a server, and the types hold", () => {
      const run = (...args) => String(execFileSync(process.execPath, args, { cwd: project }));
      writeFileSync(
        join(project, "server.mjs"),
        `import { createElement } from "react";
        import { renderToString } from "react-dom/server";
        import { useStock } from "./hook.mjs";
        console.log(renderToString(createElement(() => String(useStock("${shop.url}", "MUG")))));`,
      );
      expect(run("server.mjs")).toBe("null\n");
      writeFileSync(
        join(project, "typed.mts"),
        `import { createStockClient, type StockLevel } from "freshstock/client";
        createStockClient("/").watchProduct("MUG", (stock, error) => {
          const level: StockLevel | undefined = stock?.level;
          // @ts-expect-error There is no answer while the connection is lost.
          console.log(level, error?.code.length, stock.level);
        });`,
      );
      const options = [
        "--noEmit",
        "--strict",
        "--module",
        "nodenext",
        "--lib",
        "es2020,dom",
        "--skipDefaultLibCheck",
      ];
      expect(run(resolve("node_modules/typescript/bin/tsc"), ...options, "typed.mts")).toBe("");
    });
  });
});
