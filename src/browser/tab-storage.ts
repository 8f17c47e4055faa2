/** What the board and GraphiQL keep in the browser tab's session storage. Both may hold a key. */

const BOARD_KEY = "freshstock-key";
/** GraphiQL starts the name of each of its items with this. */
const GRAPHIQL = "graphiql:";
/** Its tabs, history and favourites are JSON, in which each entry has its own headers. */
const GRAPHIQL_LISTS = /^graphiql:(tabState|queries|favorites)\b/;

export function readBoardKey(): string {
  return sessionStorage.getItem(BOARD_KEY) ?? "";
}

export function storeBoardKey(key: string): void {
  sessionStorage.setItem(BOARD_KEY, key);
}

/** Forgets the board's key and every header typed into GraphiQL, whose documents stay. */
export function forgetKeys(): void {
  sessionStorage.removeItem(BOARD_KEY);
  for (const [name, text] of Object.entries<string>(sessionStorage)) {
    if (name.startsWith(`${GRAPHIQL}headers`)) sessionStorage.removeItem(name);
    if (GRAPHIQL_LISTS.test(name)) sessionStorage.setItem(name, withoutHeaders(text));
  }
}

/** Back may bring a page out of the browser's memory, with a key that has been forgotten since. */
export function reloadWhenRestored(): void {
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** GraphiQL's storage for one address, since each has a schema of its own. */
export function graphiqlStorage(
  path: string,
): Pick<Storage, "getItem" | "setItem" | "removeItem" | "clear"> {
  const suffix = ` ${path}`;
  return {
    getItem: (name) => sessionStorage.getItem(name + suffix),
    setItem: (name, text) => sessionStorage.setItem(name + suffix, text),
    removeItem: (name) => sessionStorage.removeItem(name + suffix),
    clear(): void {
      for (const name of Object.keys(sessionStorage)) {
        if (name.startsWith(GRAPHIQL) && name.endsWith(suffix)) sessionStorage.removeItem(name);
      }
    },
  };
}

function withoutHeaders(json: string): string {
  return JSON.stringify(JSON.parse(json), (name, value) => (name === "headers" ? null : value));
}
