// What every recorded release was sent and asked. A change here would not match the recordings.

export function event(productId, second, availableQuantity, data = {}) {
  return {
    type: "productAvailability.v2",
    data: {
      productId,
      shipNode: "LEEDS",
      deliveryMethod: "SHP",
      computeTs: `2026-06-01T08:00:0${second}.000250Z`,
      currentAvailability: { availableQuantity },
      ...data,
    },
  };
}

export const WEBHOOK_EVENTS = [
  event("MUG", 1, 5),
  event("MUG", 2, 0),
  event("MUG", 3, 7),
  {
    ...event("MUG", 1, 90, { shipNode: undefined, distributionGroupId: "UK-WEB" }),
    type: "dgAvailabilityChange.v2",
  },
  {
    ...event("TWEED-GRÜN", 1, 12.5, {
      unitOfMeasure: "METRE",
      productClass: "NEW",
      segmentType: "CHANNEL",
      segment: "TRADE",
      tenantId: "mill",
      futureAvailability: [
        { fromTs: "2026-06-08T00:00:00Z", toTs: "2500-01-01T00:00:00Z", availableQuantity: 40 },
      ],
      itemAttributes: { weave: "herringbone" },
    }),
    id: "event-1",
    time: "2026-06-01T08:00:02Z",
  },
  event("KETTLE", 1, "plenty"),
];

export const FILES = {
  inbox: `${JSON.stringify(event("JUG", 1, 3))}\n${JSON.stringify(event("JUG", 2, "some"))}\n`,
  bucket: `${JSON.stringify(event("BOWL", 1, 4))}\n`,
};

export const QUERY = `{
  nodeAvailability { items { ...record } pageInfo { endCursor } }
  networkAvailability { items { ...record } }
  firstPage: nodeAvailability(first: 1) { pageInfo { endCursor } }
  changes { headCursor items {
    cursor availabilityId previousSellableQuantity transition availability { ...record } } }
  history: changes(productIds: ["MUG"], newestFirst: true) { items { cursor } }
  deadLetters { items { id origin reason body receivedAt } }
}
fragment record on Availability {
  id scope productId shipNode distributionGroupId deliveryMethod unitOfMeasure productClass
  segmentType segment tenantId computeTs eventId eventTime acceptedAt sellableQuantity itemAttributes
  currentAvailability { availableQuantity fulfillmentAllowed }
  futureAvailability { fromTs toTs availableQuantity }
}`;

const NOON = "2026-06-01T12:00:00Z";
const untilNoon = (productId, before, after) =>
  event(productId, 1, before, {
    currentAvailability: { availableQuantity: before, toTs: NOON },
    futureAvailability: after === null ? [] : [{ availableQuantity: after, fromTs: NOON }],
  });

/** What a later release may have to convert. Recorded from 24bc948 on, as a dump for both databases. */
export const EDGE_CASES = {
  keys: { ADMIN_KEYS: "admin", TENANT_INGEST_KEYS: "MU\u0308HLE=tenant-writer" },
  events: [
    untilNoon("SOLD-OUT", 8, 0),
    untilNoon("ARRIVED", 0, 2),
    untilNoon("LAPSED", 7, null),
    event("STEADY", 1, 4),
    event("RETIRED", 1, 6),
    // Ids in two spellings: the decomposed one is fresher, is staler, and is retired.
    event("CAF\u00c9", 1, 5),
    event("CAFE\u0301", 2, 3, { itemAttributes: { roast: "dark" } }),
    event("TH\u00c9", 2, 9),
    event("THE\u0301", 1, 0),
    event("MAT\u00c9", 1, 2),
    event("MATE\u0301", 1, 1),
    event("JUG", 1, 6, { shipNode: "KO\u0308LN" }),
  ],
  tenantEvents: [event("TWEED", 1, 12), event("TWEED", 2, "plenty")],
  retirement: `mutation { retireAvailability(computedBefore: "2026-06-01T09:00:00Z",
    productIds: ["RETIRED", "MATE\u0301"], dryRun: false) { count } }`,
};
