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

/** An event with every field that a record keeps, each with a value of its own. */
export const FULL_EVENT = {
  type: "productAvailability.v2",
  id: "event-1",
  time: "2026-06-01T08:00:02.000Z",
  data: {
    productId: "TWEED-GRÜN",
    shipNode: "YORK",
    deliveryMethod: "PICK",
    unitOfMeasure: "METRE",
    productClass: "NEW",
    segmentType: "CHANNEL",
    segment: "TRADE",
    tenantId: "mill",
    computeTs: "2026-06-01T08:00:01.000250Z",
    currentAvailability: {
      fromTs: "2026-06-01T00:00:00.000Z",
      toTs: "2026-06-08T00:00:01.000Z",
      availableQuantity: 12.5,
      fulfillmentAllowed: true,
      thresholdLevel: 1,
      supplyQuantity: 2,
      demandQuantity: 3,
      reservedQuantity: 4,
      consumedSafetyQuantity: 5,
      shortageQuantity: 6,
      demandShortage: 7,
      reservationShortage: 8,
      safetyShortage: 9,
    },
    futureAvailability: [
      {
        fromTs: "2026-06-08T00:00:00.000Z",
        toTs: "2500-01-01T00:00:00.000Z",
        availableQuantity: 40,
      },
    ],
    itemAttributes: { weave: "herringbone" },
  },
};
