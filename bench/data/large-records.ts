import { productId, range } from "./catalogue.ts";
import { customEventJson } from "./events.ts";

const ATTRIBUTES = { description: "x".repeat(60_000) };
const FIRST_WINDOW_MS = Date.UTC(2030, 0, 1);
const DAY_MS = 86_400_000;

/** One event for each of `products`, with 60 KB of `itemAttributes`. A later `version` is fresher. */
export function eventsWithAttributes(products: number, version = 0): string[] {
  return range(products).map((n) =>
    customEventJson(n + version, { productId: productId(n), itemAttributes: ATTRIBUTES }),
  );
}

/** One event for each of `products`, with that many future windows of a day each. */
export function eventsWithWindows(products: number, windows: number): string[] {
  const futureAvailability = range(windows).map((day) => ({
    fromTs: new Date(FIRST_WINDOW_MS + day * DAY_MS).toISOString(),
    toTs: new Date(FIRST_WINDOW_MS + (day + 1) * DAY_MS).toISOString(),
    availableQuantity: day,
  }));
  return range(products).map((n) =>
    customEventJson(n, { productId: productId(n), futureAvailability }),
  );
}
