const START = Date.parse("2026-06-01T08:00:00.000Z");

/** The timestamp this many seconds into the tests' day. */
export function at(seconds) {
  return new Date(START + seconds * 1000).toISOString();
}

/** A ship node's event, computed at `second`. `data` overrides its fields. */
export function nodeEvent(productId, second, availableQuantity, data = {}) {
  return {
    type: "productAvailability.v2",
    data: {
      productId,
      shipNode: "LEEDS",
      deliveryMethod: "SHP",
      computeTs: at(second),
      currentAvailability: { availableQuantity },
      ...data,
    },
  };
}

export function networkEvent(productId, second, availableQuantity, data = {}) {
  const location = { shipNode: undefined, distributionGroupId: "UK-WEB" };
  const event = nodeEvent(productId, second, availableQuantity, { ...location, ...data });
  return { ...event, type: "dgAvailabilityChange.v2" };
}

/** `count` ever fresher events for one record, whose quantities count up from `from`. */
export function countingEvents(productId, count, from = 1) {
  return range(count, from).map((n) => nodeEvent(productId, n, n));
}

export function range(count, from = 0) {
  return Array.from({ length: count }, (_, index) => from + index);
}

export function jsonLines(events) {
  return events.map((event) => `${JSON.stringify(event)}\n`).join("");
}

let products = 0;

/** A product id that no other test of this file uses. */
export function newProduct() {
  return `P${String(++products).padStart(4, "0")}`;
}
