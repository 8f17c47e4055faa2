import { chromium } from "playwright-core";
import { describe, expect } from "vitest";
import { defer } from "./cleanup.js";

const executablePath = process.env.TEST_CHROMIUM;

export const describeBrowser = describe.skipIf(!executablePath);

export async function launchBrowser(options = {}) {
  const browser = await chromium.launch({
    ...options,
    executablePath,
    // Otherwise it calls its maker at each start.
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  defer(() => browser.close());
  return browser;
}

/**
 * Opens a page with no stored state. Its test fails on an exception, on a request to another
 * origin, and on any console error but the `expected`. A breach of the page's policy is one.
 * `prepare` gets the page before it loads.
 */
export async function openPage(browser, url, { expected = null, prepare = null, ...options } = {}) {
  const page = await browser.newPage({ locale: "en-GB", ...options });
  page.setDefaultTimeout(45_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !expected?.test(message.text()))
      problems.push(message.text());
  });
  await page.route(
    ({ origin }) => origin !== new URL(url).origin,
    (route) => {
      problems.push(`An outside request: ${route.request().url()}`);
      return route.abort();
    },
  );
  defer(async () => {
    await page.close();
    expect.soft(problems).toEqual([]);
  });
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/** Polls the text of all that `selector` matches. */
export function expectTexts(page, selector) {
  return expect.poll(() => page.locator(selector).allTextContents());
}
