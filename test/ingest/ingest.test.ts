import { beforeAll, expect, test } from "vitest";
import { codeOf, INGEST } from "../support/client.js";
import { describeBoth } from "../support/databases.js";
import { FULL_EVENT, newProduct, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

const INGEST_ONE = `mutation ($event: AvailabilityEventInput!) {
  ingestEvent(event: $event) { outcome reason availabilityId storedComputeTs } }`;

describeBoth("ingestion", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase(), () => Date.parse("2026-07-01T00:00:00Z"));
  });

  test("ingestEvent keeps every field", async () => {
    const result = await service.query(INGEST_ONE, { event: FULL_EVENT });
    const { items } = await service.query(`{ nodeAvailability(productIds: ["TWEED-GRÜN"]) { items {
      id scope productId shipNode distributionGroupId deliveryMethod unitOfMeasure productClass
      segmentType segment tenantId computeTs eventId eventTime acceptedAt sellableQuantity inStock
      itemAttributes futureAvailability { fromTs toTs availableQuantity }
      currentAvailability { ${Object.keys(FULL_EVENT.data.currentAvailability).join(" ")} } } } }`);
    expect(items).toEqual([
      {
        ...FULL_EVENT.data,
        id: result.availabilityId,
        scope: "NODE",
        distributionGroupId: null,
        eventId: "event-1",
        eventTime: FULL_EVENT.time,
        acceptedAt: "2026-07-01T00:00:00.000Z",
        sellableQuantity: 40,
        inStock: true,
      },
    ]);
    expect(await service.outcomes(FULL_EVENT)).toEqual(["DUPLICATE"]);
  });

  test("ingestEvent is held to GraphQL's types, and then to the event format", async () => {
    const noOffset = nodeEvent("X", 0, 1, { computeTs: "2026-06-01T08:00:00" });
    const reply = await service.request(INGEST_ONE, { event: noOffset });
    expect([codeOf(reply), reply.errors[0].message]).toEqual([
      "BAD_USER_INPUT",
      expect.stringContaining("offset"),
    ]);
    expect(
      await service.query(INGEST_ONE, { event: nodeEvent("X", 0, 1, { shipNode: null }) }),
    ).toEqual({
      outcome: "INVALID",
      reason: "data.shipNode is required, but is null",
      availabilityId: null,
      storedComputeTs: null,
    });
  });

  test("a bad event affects neither its neighbours nor other callers, and keeps no dead letter", async () => {
    const bad = [
      null,
      "text",
      nodeEvent("a\0", 0, 1),
      nodeEvent("\ud800", 0, 1),
      nodeEvent("x".repeat(3000), 0, 1),
    ];
    const reports = await Promise.all(
      bad.map((event) =>
        service.ingest(nodeEvent(newProduct(), 0, 1), event, { type: "demandChange" }),
      ),
    );
    for (const report of reports) {
      expect(report).toMatchObject({ accepted: 1, invalid: 1, ignored: 1, stale: 0, duplicate: 0 });
      expect(report.results.map(({ outcome }) => outcome)).toEqual([
        "ACCEPTED",
        "INVALID",
        "IGNORED",
      ]);
    }
    expect(await service.deadLetters()).toEqual([]);
  });

  test("whatever the parser lets through is stored and read back as it came", async () => {
    const parts = [
      "productId",
      "shipNode",
      "unitOfMeasure",
      "productClass",
      "segmentType",
      "segment",
      "tenantId",
    ];
    const longest = (part) => `${part}'"\\{},$1😀`.padEnd(253, "z");
    const ids = Object.fromEntries(parts.map((part) => [part, longest(part)]));
    const itemAttributes = { "nul\0": "lone \ud800\n", list: [1, null] };
    const events = [
      nodeEvent("", 0, 5e-324, { ...ids, itemAttributes }),
      nodeEvent("NULL", 0, 2 ** 53 - 1),
    ];
    expect(await service.outcomes(events)).toEqual(["ACCEPTED", "ACCEPTED"]);

    const { items } = await service.query(
      `query ($ids: [String!]) { nodeAvailability(productIds: $ids) {
        items { ${parts.join(" ")} itemAttributes sellableQuantity } } }`,
      { ids: [ids.productId, "NULL"] },
    );
    expect(items).toMatchObject([
      { productId: "NULL", sellableQuantity: 2 ** 53 - 1 },
      { ...ids, itemAttributes, sellableQuantity: 5e-324 },
    ]);
  });

  test("a request that the database refuses fails alone, and nothing of it is kept or pushed", async () => {
    await service.sql("ALTER TABLE change ADD CONSTRAINT refuse CHECK (product_id <> 'REFUSED')");
    const ids = range(20).map(newProduct);
    const subscription = await service.subscribeLive({ productIds: ["REFUSED", ...ids] });
    const socket = await service.openSocket();
    const replies = await Promise.all(
      ids
        .toSpliced(10, 0, "REFUSED")
        .map((id) => socket.request(INGEST, { events: [nodeEvent(id, 0, 1)] })),
    );
    expect(replies.map(codeOf)).toEqual(
      ids.map(() => undefined).toSpliced(10, 0, "INTERNAL_SERVER_ERROR"),
    );
    expect(await service.quantity("REFUSED")).toBeUndefined();
    const pushed = await subscription.received(20);
    expect(pushed.map(({ availability }) => availability.productId).sort()).toEqual(ids);
  });
});
