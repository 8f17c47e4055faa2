import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { describeBoth } from "../support/databases.js";
import { at, newProduct, nodeEvent, range } from "../support/events.js";
import { retire } from "../support/retire.js";
import { startService } from "../support/service.js";

const RUNS = { seed: 20260601, numRuns: 40 };

/** Few values, so that repeats and ties are common. */
const draft = fc.record({
  shipNode: fc.constantFrom("A", "B"),
  second: fc.integer({ min: 0, max: 3 }),
  quantity: fc.constantFrom(-1, 0, 0.5, 2, 10),
  future: fc.constantFrom(1, 2),
});
const drafts = fc.array(draft, { minLength: 1, maxLength: 12, size: "max" });

const eventsOf = (productId, list) =>
  list.map(({ shipNode, second, quantity, future }) =>
    nodeEvent(productId, second, quantity, {
      shipNode,
      futureAvailability: [{ availableQuantity: future, fromTs: "2400-01-01T00:00:00Z" }],
    }),
  );

describeBoth("guarantees, over seeded events", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });

  const stateOf = async (id) =>
    (
      await service.query(
        `query ($id: String!) { nodeAvailability(productIds: [$id]) { items { shipNode computeTs sellableQuantity
          itemAttributes currentAvailability { availableQuantity } futureAvailability { availableQuantity } } } }`,
        { id },
      )
    ).items;

  test("1: any order and any repeats end in the same record", async () => {
    const reorderings = drafts.chain((list) =>
      fc.tuple(
        fc.constant(list),
        fc.subarray(list).chain((repeats) => {
          const all = [...list, ...repeats];
          return fc.shuffledSubarray(all, { minLength: all.length });
        }),
      ),
    );
    const property = fc.asyncProperty(reorderings, async ([list, reordered]) => {
      const [a, b] = [newProduct(), newProduct()];
      await service.ingest(eventsOf(a, list));
      await Promise.all(eventsOf(b, reordered).map((event) => service.ingest(event)));

      const state = await stateOf(a);
      expect(await stateOf(b)).toEqual(state);
      expect(state).toHaveLength(new Set(list.map(({ shipNode }) => shipNode)).size);
      for (const record of state) {
        const own = list.filter(({ shipNode }) => shipNode === record.shipNode);
        const latest = Math.max(...own.map(({ second }) => second));
        const tied = own.filter(({ second }) => second === latest).map(({ quantity }) => quantity);
        expect(record).toMatchObject({
          computeTs: at(latest),
          sellableQuantity: Math.max(0, Math.min(...tied)),
        });
      }
    });
    await fc.assert(property, RUNS);
  });

  test("1: for records that exist, any order of events and retirements ends the same", async () => {
    const retirement = fc.record({
      before: fc.integer({ min: 0, max: 4 }),
      shipNodes: fc.subarray(["A", "B"], { minLength: 1 }),
    });
    const orders = fc
      .tuple(
        fc.array(draft, { maxLength: 6 }),
        fc.array(retirement, { minLength: 1, maxLength: 3 }),
      )
      .map((lists) => lists.flat())
      .chain((steps) =>
        fc.tuple(...range(2).map(() => fc.shuffledSubarray(steps, { minLength: steps.length }))),
      );
    // Snapshot events, whose attributes would be lost for good if a retirement dropped them.
    const asSnapshot = (event) => ({ ...event, type: "productAvailabilitySnapshot.v2" });
    const apply = (id, step) =>
      step.shipNodes
        ? retire(service, at(step.before), { productIds: [id], shipNodes: step.shipNodes })
        : service.ingest(eventsOf(id, [step]).map(asSnapshot));
    const storedOf = (id) =>
      service.sql(
        "SELECT rank FROM availability WHERE split_part(key, chr(31), 2) = $1 ORDER BY key",
        id,
      );

    const property = fc.asyncProperty(orders, async ([steps, reordered]) => {
      const ids = [newProduct(), newProduct(), newProduct()];
      await service.ingest(
        ids.flatMap((id) =>
          ["A", "B"].map((shipNode) =>
            nodeEvent(id, -1, 5, { shipNode, itemAttributes: [shipNode] }),
          ),
        ),
      );
      for (const step of steps) await apply(ids[0], step);
      for (const step of reordered) await apply(ids[1], step);
      await Promise.all(steps.map((step) => apply(ids[2], step)));

      const [state, stored] = [await stateOf(ids[0]), await storedOf(ids[0])];
      for (const id of ids.slice(1))
        expect([await stateOf(id), await storedOf(id)]).toEqual([state, stored]);
      const live = ["A", "B"].flatMap((shipNode) => {
        const latest = Math.max(
          -1,
          ...steps.filter((step) => step.shipNode === shipNode).map(({ second }) => second),
        );
        const isRetired = steps.some(
          (step) => step.shipNodes?.includes(shipNode) && step.before > latest,
        );
        return isRetired ? [] : [{ shipNode, computeTs: at(latest), itemAttributes: [shipNode] }];
      });
      expect(state).toMatchObject(live);
    });
    await fc.assert(property, { ...RUNS, numRuns: 25 });
  });

  test("2: a batch gives the outcomes and pushes of its events one at a time", async () => {
    const subscription = await service.subscribeLive();
    let accepted = 0;
    const pushesOf = (id) =>
      subscription.items
        .filter(({ availability }) => availability.productId === id)
        .map(
          ({
            availability: { shipNode, computeTs, sellableQuantity },
            previousSellableQuantity,
            transition,
          }) => [shipNode, computeTs, sellableQuantity, previousSellableQuantity, transition],
        );
    const withoutId = ({ availabilityId: _id, ...result }) => result;

    const property = fc.asyncProperty(
      fc.array(draft, { maxLength: 2 }),
      drafts,
      async (before, list) => {
        const [a, b] = [newProduct(), newProduct()];
        accepted += (await service.ingest(eventsOf(a, before), eventsOf(b, before))).accepted;
        const { results: together } = await service.ingest(eventsOf(a, list));
        const apart = [];
        for (const event of eventsOf(b, list)) apart.push(...(await service.ingest(event)).results);
        accepted += [...together, ...apart].filter(({ outcome }) => outcome === "ACCEPTED").length;

        expect(together.map(withoutId)).toEqual(apart.map(withoutId));
        await subscription.received(accepted);
        expect(pushesOf(a)).toEqual(pushesOf(b));
      },
    );
    await fc.assert(property, RUNS);
  });
});
