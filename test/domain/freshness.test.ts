import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { describeBoth } from "../support/databases.js";
import { at, newProduct, nodeEvent } from "../support/events.js";
import { startService } from "../support/service.js";

describeBoth("the freshness rule", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase(), () => Date.parse(at(3600)));
  });

  test("a late event is neither stored nor pushed", async () => {
    const subscription = await service.subscribeLive({ productIds: ["MUG-BLUE"] });
    const lines = readFileSync("examples/late-event.ndjson", "utf8").trim().split("\n");
    const results = [];
    for (const line of lines) results.push(...(await service.ingest(JSON.parse(line))).results);

    expect(results).toMatchObject([
      { eventId: "first", outcome: "ACCEPTED", reason: null },
      { eventId: "fresher", outcome: "ACCEPTED", storedComputeTs: "2026-06-01T09:00:05.000Z" },
      {
        eventId: "late",
        outcome: "STALE",
        storedComputeTs: "2026-06-01T09:00:05.000Z",
        reason: "the record holds the later computeTs 2026-06-01T09:00:05.000Z",
      },
    ]);
    expect(await service.quantity("MUG-BLUE")).toBe(9);
    // Pushes come in order, so a last one shows that nothing came between.
    await service.ingest(nodeEvent("MUG-BLUE", 3700, 1));
    await subscription.received(3);
    expect(subscription.quantities()).toEqual([10, 9, 1]);
  });

  test("a later computeTs is accepted even with the same figures", async () => {
    const id = newProduct();
    expect(await service.outcomes(nodeEvent(id, 1, 5), nodeEvent(id, 2, 5))).toEqual([
      "ACCEPTED",
      "ACCEPTED",
    ]);
  });

  test("a repeat is a duplicate, however it is spelled and whatever its id and time", async () => {
    const id = newProduct();
    await service.ingest(nodeEvent(id, 0, 2.5));
    const respelled = nodeEvent(` ${id} `, 0, "2.50", {
      computeTs: "2026-06-01 10:00:00+0200",
      deliveryMethod: "shp",
      segment: "",
      futureAvailability: [],
    });
    expect(await service.outcomes({ ...respelled, id: "other", time: at(99) })).toEqual([
      "DUPLICATE",
    ]);
  });

  test("at an equal computeTs the lower sellable quantity wins, in either order", async () => {
    const [a, b] = [newProduct(), newProduct()];
    const blocked = { currentAvailability: { availableQuantity: 50, fulfillmentAllowed: false } };
    expect(await service.outcomes(nodeEvent(a, 1, 7), nodeEvent(a, 1, 3))).toEqual([
      "ACCEPTED",
      "ACCEPTED",
    ]);
    expect(await service.outcomes(nodeEvent(b, 1, 3), nodeEvent(b, 1, 7))).toEqual([
      "ACCEPTED",
      "STALE",
    ]);
    expect(await service.outcomes(nodeEvent(b, 1, 0, blocked))).toEqual(["ACCEPTED"]);
    expect([await service.quantity(a), await service.quantity(b)]).toEqual([3, 0]);
  });

  test("a microsecond decides", async () => {
    const id = newProduct();
    const event = (fraction, quantity) =>
      nodeEvent(id, 0, quantity, { computeTs: `2026-06-01T08:00:00.${fraction}Z` });
    expect(await service.outcomes(event("001", 1), event("001001", 2), event("001", 0))).toEqual([
      "ACCEPTED",
      "ACCEPTED",
      "STALE",
    ]);
  });

  test("a computeTs over five minutes ahead of the clock is invalid", async () => {
    const id = newProduct();
    const { results } = await service.ingest(nodeEvent(id, 3901, 1), nodeEvent(id, 3900, 2));
    expect(results).toMatchObject([
      {
        outcome: "INVALID",
        reason: expect.stringContaining(
          `data.computeTs must be no further in the future than ${at(3900)}`,
        ),
      },
      { outcome: "ACCEPTED" },
    ]);
  });

  test("each part of the key makes another record, and a reused event id does not", async () => {
    const id = newProduct();
    const parts = [
      "shipNode",
      "deliveryMethod",
      "unitOfMeasure",
      "productClass",
      "segmentType",
      "segment",
      "tenantId",
    ];
    const events = [
      nodeEvent(id, 9, 1),
      ...parts.map((part) => nodeEvent(id, 1, 1, { [part]: "X" })),
    ];
    const { results, accepted } = await service.ingest(
      events.map((event) => ({ ...event, id: "same" })),
    );
    expect(accepted).toBe(8);
    expect(new Set(results.map(({ availabilityId }) => availabilityId)).size).toBe(8);
  });
});
