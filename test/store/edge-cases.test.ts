// What a release stored that today's has to convert: see EDGE_CASES in test/releases/inputs.mjs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { beforeAll, expect, test } from "vitest";
import { EDGE_CASES, event, QUERY } from "../releases/inputs.mjs";
import { describeBoth, sql } from "../support/databases.js";
import { startService } from "../support/service.js";

const DUMP = readFileSync("test/releases/24bc948/edge-cases.sql", "utf8");
const recorded = JSON.parse(readFileSync("test/releases/24bc948/edge-cases.json", "utf8"));
const [CAFE, THE, MATE] = ["CAF\u00c9", "TH\u00c9", "MAT\u00c9"];

/** More records and changes than one step of a data migration takes, all in two spellings. */
const MANY_TWINS = `
  INSERT INTO public.availability
  SELECT replace(key, 'CAF', n || 'CAF'), location, rank, NULL, sellable_quantity, record
  FROM public.availability, generate_series(1, 600) AS n WHERE key LIKE '%CAF%';`;

async function restore(env, statements) {
  if (env.DATABASE_URL) return sql(env.DATABASE_URL, statements);
  const db = await PGlite.create(join(env.DATA_DIR, "database"));
  await db.exec(statements).finally(() => db.close());
}

describeBoth("the edge cases of 24bc948", (newDatabase) => {
  async function open(more = "") {
    const env = await newDatabase({ migrated: false });
    await restore(env, DUMP + more);
    const retention = { CHANGE_RETENTION_DAYS: "36500", DEAD_LETTER_RETENTION_DAYS: "36500" };
    const service = await startService({ ...env, ...retention, ...EDGE_CASES.keys });
    return Object.assign(service.as("admin"), { sql: service.sql });
  }
  let service;
  let data;
  beforeAll(async () => {
    service = await open();
    ({ data } = await service.request(QUERY));
  });

  const figures = async (args = "") => {
    const { items } = await service.query(
      `{ nodeAvailability(first: 1000 ${args}) { items { productId sellableQuantity known } } }`,
    );
    return items.map((item) => [item.productId, item.known ? item.sellableQuantity : null]);
  };

  test("records go by the clock, and of twins the freshest stays, as it was stored", async () => {
    expect(await figures()).toEqual([
      ["ARRIVED", 2],
      [CAFE, 3],
      ["JUG", 6],
      ["LAPSED", null],
      ["SOLD-OUT", 0],
      ["STEADY", 4],
      [THE, 9],
      ["TWEED", 12],
    ]);
    const find = ({ nodeAvailability }, id) =>
      nodeAvailability.items.find(({ productId }) => productId === id);
    expect(find(data, CAFE)).toEqual({
      ...find(recorded, CAFE.normalize("NFD")),
      id: find(recorded, CAFE).id,
      productId: CAFE,
    });
    expect(await figures('shipNodes: ["K\u00d6LN"]')).toEqual([["JUG", 6]]);
    expect(await figures('filter: { tenantId: "M\u00dcHLE" }')).toEqual([["TWEED", 12]]);
  });

  test("changes keep their cursors and figures, and the log's last word is each record", async () => {
    const said = ({ cursor, previousSellableQuantity, transition, availability }) => [
      [cursor, previousSellableQuantity, transition],
      [availability.productId.normalize(), availability.sellableQuantity],
    ];
    const { length } = recorded.changes.items;
    expect(data.changes.items.slice(0, length).map(said)).toEqual(recorded.changes.items.map(said));
    const added = data.changes.items.slice(length);
    expect(
      added.map(({ transition, availability }) => [availability.productId, transition]),
    ).toEqual(
      expect.arrayContaining([
        [CAFE, null],
        [THE, null],
        [MATE, "OUT_OF_STOCK"],
      ]),
    );
    expect(added).toHaveLength(5);
    const { items } = await service.changes({ productIds: [THE] });
    expect(items.map(({ availability }) => availability.sellableQuantity)).toEqual([9, 0, 9]);
  });

  test("every record gets its steps in the background, and reads the same", async () => {
    await expect
      .poll(() => service.sql("SELECT key FROM availability WHERE logged_quantity IS NULL"))
      .toEqual([]);
    expect(await figures("inStock: false")).toEqual([["SOLD-OUT", 0]]);
    expect(await figures("known: false")).toEqual([["LAPSED", null]]);
    expect(await figures("inStock: true, maxQuantity: 2")).toEqual([["ARRIVED", 2]]);
  });

  test("its tombstones hold, and a new event turns from its figure now, with or without steps", async () => {
    expect(await service.outcomes(event("RETIRED", 2, 1), event(MATE, 2, 1))).toEqual([
      "STALE",
      "STALE",
    ]);
    await service.sql("UPDATE availability SET previous_rank = rank WHERE key LIKE '%ARRIVED%'");
    const after = await service.headCursor();
    await service.ingest(event("SOLD-OUT", 2, 20), event("ARRIVED", 2, 0));
    expect((await service.changes({ after })).items).toMatchObject([
      { previousSellableQuantity: 8, transition: "BACK_IN_STOCK" },
      { previousSellableQuantity: 0, transition: "OUT_OF_STOCK" },
    ]);
  });

  test("a dead letter is replayed into its tenant, under today's spelling", async () => {
    await service.sql(
      `UPDATE dead_letter SET body = convert_to(replace(convert_from(body, 'UTF8'), '"plenty"', '1'), 'UTF8')`,
    );
    await service.query('mutation { replayDeadLetters(ids: ["1"]) { accepted } }');
    expect(await figures('productIds: ["TWEED"]')).toEqual([["TWEED", 1]]);
  });

  test("a twin that a replica of that release writes later is merged too", async () => {
    await service.ingest(event("XX", 5, 1));
    const respell = "replace(key, 'XX', 'THE' || chr(769))";
    await service.sql(`WITH head AS (
        UPDATE log_bound SET position = position + 1 WHERE name = 'head' RETURNING position, token
      ), twin AS (
        INSERT INTO availability (key, location, rank, sellable_quantity, record)
        SELECT ${respell}, location, rank, sellable_quantity, record FROM availability
        WHERE key LIKE '%XX%' RETURNING key, record)
      INSERT INTO change (position, token, key, product_id, record, committed_at)
      SELECT position, token, key, 'THE' || chr(769), record, now() FROM head, twin`);
    await expect.poll(() => service.quantity(THE)).toBe(1);
  });

  test("any number of twins are merged before the first answer", async () => {
    const crowded = await open(MANY_TWINS);
    const { items } = await crowded.query(`{ nodeAvailability(first: 1000, maxQuantity: 5) {
      items { productId sellableQuantity } } }`);
    const cafes = items.filter(({ productId }) => productId.includes("CAF"));
    expect(cafes).toHaveLength(601);
    expect(new Set(cafes.map((item) => item.productId.slice(-4) + item.sellableQuantity))).toEqual(
      new Set([`${CAFE}3`]),
    );
  });
});
