import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { embeddedDatabase } from "../support/databases.js";
import { startService } from "../support/service.js";

const AS_BROWSER = { accept: "text/html,*/*" };

test("the board is served under a strict policy, with its libraries' licences", async () => {
  const service = await startService(await embeddedDatabase());
  const page = await service.with(AS_BROWSER).get("/");
  expect(await page.text()).toContain("board.js");
  expect(page.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(page.headers.get("content-security-policy")).not.toContain("unsafe");
  const licences = await (await service.get("/licences.txt")).text();
  for (const name of ["preact", "uplot", "graphql-ws"]) expect(licences).toContain(`# ${name}\n`);
});

test("a channel gives a browser GraphiQL, which no cache may keep in place of an answer", async () => {
  const CONFIG_FILE = "examples/freshstock.yaml";
  const service = await startService({
    ...(await embeddedDatabase()),
    CONFIG_FILE,
    ADMIN_KEYS: "k",
  });
  const browser = service.with(AS_BROWSER);
  const page = await browser.get("/storefront/uk-web?query={__typename}");
  expect(await page.text()).toContain("productStockChanged");
  expect(page.headers.get("cache-control")).toBe("no-store");
  expect((await browser.get("/storefront/other")).status).toBe(404);
  // Only the demo serves the example page.
  expect((await browser.get("/shop/")).status).toBe(404);
});

test("WEB_PAGES=false turns off the board and GraphiQL, and leaves the API", async () => {
  const service = await startService({ ...(await embeddedDatabase()), WEB_PAGES: "false" });
  for (const path of ["/", "/board.js", "/graphiql/vendor.js"])
    expect((await service.get(path)).status).toBe(404);
  for (const path of ["/graphql", "/storefront/default"]) {
    const graphiql = await service.with(AS_BROWSER).get(path);
    expect(graphiql.headers.get("content-type")).toContain("json");
  }
  expect(await service.query("{ productIds { items } }")).toEqual({ items: [] });
});

test("a stop closes a browser's spare connection before a request in flight ends", async () => {
  const service = await startService(await embeddedDatabase());
  const open = () => connect(Number(new URL(service.url).port), "127.0.0.1");
  const spare = open();
  await once(spare, "connect");
  const busy = open();
  busy.write(
    "POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" +
      "Content-Length: 2\r\nExpect: 100-continue\r\n\r\n",
  );
  await once(busy, "data");
  await service.get("/healthz");
  let answer = "";
  busy.on("data", (data) => (answer += data)).on("error", () => {});

  const stopped = service.stop();
  await once(spare, "close");
  busy.write("[]");
  await stopped;
  expect(answer).toContain("200 OK");
});
