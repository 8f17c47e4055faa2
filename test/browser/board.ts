import { beforeAll } from "vitest";
import { launchBrowser, openPage } from "../support/browser.js";
import { embeddedDatabase } from "../support/databases.js";
import { startService } from "../support/service.js";

export const FIGURES = ".cell b";
export const PRODUCTS = "tbody .product";
export const STATE = "[role=status]";
export const PHONE = { viewport: { width: 360, height: 700 } };

export async function newService(env = {}, now = undefined) {
  return startService({ ...(await embeddedDatabase()), ...env }, now);
}

/** One browser and one service for a suite. `open` takes the parameters of the board's address. */
export function sharedBoard(now = undefined) {
  const board = {
    browser: null,
    service: null,
    open: (view = {}, { service = board.service, ...options } = {}) =>
      openPage(board.browser, `${service.url}/#${new URLSearchParams(view)}`, options),
  };
  beforeAll(async () => {
    [board.browser, board.service] = await Promise.all([launchBrowser(), newService({}, now)]);
  });
  return board;
}

/** The timestamp this many hours from now. */
export function inHours(hours) {
  return new Date(Date.now() + hours * 3_600_000).toISOString();
}

export function press(within, name) {
  return within.getByRole("button", { name, exact: true }).click();
}

export function follow(page, name) {
  return page.getByRole("link", { name }).click();
}

/** Makes the board repeat its queries, as it does when its window gets the focus. */
export function refocus(page) {
  return page.evaluate(() => dispatchEvent(new Event("focus")));
}

export function setHidden(page, hidden) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
}

/**
 * Stands between a page and its socket. `operations` collects what the page starts. While
 * `intercept` returns an error for one, that is its answer. One waits for what `hold` returns.
 */
export function socketSpy() {
  const spy = {
    operations: [],
    sockets: new Set(),
    silent: false,
    intercept: (_operation) => undefined,
    hold: (_operation) => undefined,
    /** Ends the latest operation of this name, as the service would. */
    fail(name, code) {
      const { id, socket } = spy.operations.findLast((operation) => operation.name === name);
      const payload = [{ message: `Failed with ${code}.`, extensions: { code } }];
      socket.send(JSON.stringify({ id, type: "error", payload }));
    },
    prepare: (page) =>
      page.routeWebSocket(/graphql/, (socket) => {
        const server = socket.connectToServer();
        spy.sockets.add(socket);
        socket.onClose(() => {
          spy.sockets.delete(socket);
          server.close();
        });
        server.onMessage((message) => spy.silent || socket.send(message));
        socket.onMessage(async (text) => {
          const message = JSON.parse(text);
          const { id, type, payload } = message;
          if (type !== "subscribe") return server.send(text);
          const operation = { id, socket, name: /\w+ (\w+)/.exec(payload.query)[1], ...payload };
          spy.operations.push(operation);
          const held = spy.hold(operation);
          if (held) await held;
          const error = spy.intercept(operation);
          if (error) socket.send(JSON.stringify({ id, type: "error", payload: [error] }));
          else server.send(JSON.stringify(message));
        });
      }),
  };
  return spy;
}
