import { expect, test } from "vitest";
import { describeBrowser, launchBrowser, openPage } from "./support/browser.js";
import { embeddedDatabase } from "./support/databases.js";
import { startService } from "./support/service.js";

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

test("WEB_PAGES=false turns off the board and GraphiQL, and leaves the API", async () => {
  const service = await startService({ ...(await embeddedDatabase()), WEB_PAGES: "false" });
  for (const path of ["/", "/board.js"]) expect((await service.get(path)).status).toBe(404);
  const graphiql = await service.with(AS_BROWSER).get("/graphql");
  expect(graphiql.headers.get("content-type")).toContain("json");
  expect(await service.query("{ productIds { items } }")).toEqual({ items: [] });
});

describeBrowser("GraphiQL", () => {
  test("it opens on the tour, whose subscription sees its mutation", async () => {
    const service = await startService(await embeddedDatabase());
    const browser = await launchBrowser();
    const run = async (name) => {
      const page = await openPage(browser, `${service.url}/graphql`);
      await page.getByText("Freshstock in three steps").waitFor();
      await page.click(".graphiql-execute-button");
      await page.getByRole("menuitem", { name }).click();
      return () => page.textContent(".result-window");
    };

    const watched = await run("Watch");
    await expect.poll(() => service.app.services.feed.stats.liveQueues).toBe(1);
    await expect.poll(await run("Ingest")).toContain("ACCEPTED");
    await expect.poll(watched).toContain("FIRST_IN_STOCK");
  });
});
