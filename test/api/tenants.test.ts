import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { schema } from "../../src/api/full/schema.js";
import { writeConfig } from "../channels/shop.js";
import { settled } from "../channels/stored/feed.js";
import { CHANGE_FIELDS, codeOf, INGEST, TRANSPORTS } from "../support/client.js";
import { describeBoth, describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { at, networkEvent, newProduct, nodeEvent, range } from "../support/events.js";
import { startService } from "../support/service.js";

/** One key for each tenant, with both roles. Each run of the property needs two new tenants. */
const RUNS = 12;
const TENANTS = ["OURS", "THEIRS", ...range(RUNS * 2).map((n) => `T${n}`)];
const KEYS = TENANTS.map((tenant) => `${tenant}=key=${tenant}`).join();
const SETTINGS = { TENANT_READ_KEYS: KEYS, TENANT_INGEST_KEYS: KEYS, ADMIN_KEYS: "admin" };

const RECORDS = "items { productId tenantId sellableQuantity }";
const own = (sellableQuantity) => ({ productId: "SHARED", tenantId: "OURS", sellableQuantity });
const FORBIDDEN = Symbol("FORBIDDEN");
const TYPED_EVENT = `{ type: "productAvailability.v2", data: { computeTs: "${at(9)}", tenantId: "THEIRS",
  productId: "SHARED", shipNode: "LEEDS", deliveryMethod: "SHP", currentAvailability: { availableQuantity: 0 } } }`;
const REFUSED_EVENT = { outcome: "INVALID", availabilityId: null, storedComputeTs: null };

/** For every root field: its arguments and selection, and all that a caller bound to OURS gets. */
const ROOT_FIELDS = {
  nodeAvailability: [`{ ${RECORDS} }`, { items: [own(1)] }],
  networkAvailability: [`{ ${RECORDS} }`, { items: [own(2)] }],
  nodeTotals: [
    '(productIds: ["SHARED", "SECRET"]) { productId tenantId sellableQuantity }',
    [own(1)],
  ],
  productIds: ["{ items }", { items: ["SHARED"] }],
  shipNodes: ["{ items }", { items: ["LEEDS"] }],
  distributionGroupIds: ["{ items }", { items: ["UK-WEB"] }],
  deliveryMethods: ["{ items }", { items: ["SHP"] }],
  changes: [
    "{ items { availability { productId tenantId sellableQuantity } } }",
    { items: [{ availability: own(1) }, { availability: own(2) }] },
  ],
  availabilityChanged: [
    "(snapshot: true) { availability { productId tenantId sellableQuantity } }",
    { availability: own(2) },
  ],
  ingestEvent: [
    `(event: ${TYPED_EVENT}) { outcome availabilityId storedComputeTs }`,
    REFUSED_EVENT,
  ],
  ingestEvents: [
    `(events: [${TYPED_EVENT}]) { results { outcome availabilityId storedComputeTs } }`,
    { results: [REFUSED_EVENT] },
  ],
  channels: ["{ name }", [{ name: "ours" }]],
  channelStock: ['(channel: "theirs") { items { productId } }', FORBIDDEN],
  channelStockByProduct: ['(channel: "theirs") { items { productId } }', FORBIDDEN],
  channelStores: ['(channel: "theirs") { items { shipNode } }', FORBIDDEN],
  channelStockChanged: ['(channel: "theirs") { productId }', FORBIDDEN],
  explainStock: [
    '(channel: "ours", productId: "SECRET") { reason records { status } }',
    { reason: "NO_RECORD", records: [] },
  ],
  setVariants: ['(parents: [], tenantId: "THEIRS")', FORBIDDEN],
  status: ["{ deadLetterCount }", FORBIDDEN],
  deadLetters: ["{ items { body } }", FORBIDDEN],
  replayDeadLetters: ['(ids: ["1"]) { accepted }', FORBIDDEN],
  retireAvailability: [`(computedBefore: "${at(50)}", dryRun: false) { count }`, FORBIDDEN],
  discardDeadLetters: ['(ids: ["1"])', FORBIDDEN],
};

describeBoth("a caller that is bound to a tenant", (newDatabase) => {
  let service;
  let admin;
  let now = Date.parse(at(100));
  const boundTo = (tenant) => service.as(`key=${tenant}`);
  beforeAll(async () => {
    const env = { ...(await newDatabase()), ...SETTINGS, DEAD_LETTER_RETENTION_DAYS: "36500" };
    const CONFIG_FILE = writeConfig({ ours: { tenantId: "OURS" }, theirs: { tenantId: "THEIRS" } });
    service = await startService({ ...env, CONFIG_FILE }, () => now);
    admin = service.as("admin");
    const others = ["THEIRS", "OUR", "OURS2", ""].flatMap((tenantId) =>
      ["A", "SHARED", "SECRET"].flatMap((id) => [
        nodeEvent(id, 1, 70, { tenantId }),
        networkEvent(id, 1, 80, { tenantId }),
      ]),
    );
    const elsewhere = { tenantId: "THEIRS", deliveryMethod: "PICK" };
    others.push(
      nodeEvent("A", 1, 70, { ...elsewhere, shipNode: "YORK" }),
      networkEvent("A", 1, 80, { ...elsewhere, distributionGroupId: "EU-WEB" }),
    );
    await admin.ingest(others.slice(0, 12));
    await boundTo("OURS").ingest(nodeEvent("SHARED", 1, 1), networkEvent("SHARED", 1, 2));
    await admin.ingest(others.slice(12));
  });

  test.each(TRANSPORTS)("gets only its own from every root field, on %s", async (name, send) => {
    for (const operation of ["query", "mutation", "subscription"]) {
      for (const field of Object.keys(schema.getRootType(operation).getFields())) {
        expect(ROOT_FIELDS, "a new root field must be added here").toHaveProperty(field);
        if (operation === "subscription" && name === "HTTP") continue;
        const [rest, expected] = ROOT_FIELDS[field];
        const reply = await send(boundTo("OURS"), `${operation} { ${field} ${rest} }`);
        if (expected === FORBIDDEN) expect([field, codeOf(reply)]).toEqual([field, "FORBIDDEN"]);
        else expect(reply).toEqual({ data: { [field]: expected } });
      }
    }
  });

  test("may name its own tenant in a filter, and no other", async () => {
    const ours = boundTo("OURS");
    for (const [tenantId, code] of [
      [" OURS ", undefined],
      ["THEIRS", "FORBIDDEN"],
      ["", "FORBIDDEN"],
    ]) {
      const filter = `filter: { tenantId: "${tenantId}" }`;
      const socket = await ours.openSocket();
      for (const query of [
        `{ nodeAvailability(${filter}) { items { id } } }`,
        `{ networkAvailability(${filter}) { items { id } } }`,
        `{ nodeTotals(productIds: [], ${filter}) { nodeCount } }`,
        `{ productIds(${filter}) { items } }`,
        `{ changes(${filter}) { headCursor } }`,
        `subscription { availabilityChanged(${filter}, snapshot: true) { cursor } }`,
      ]) {
        expect([query, codeOf(await socket.request(query))]).toEqual([query, code]);
      }
    }
  });

  test("is the only kind of reader: there are no public reads", async () => {
    expect(codeOf(await service.request("{ productIds { items } }"))).toBe("UNAUTHENTICATED");
  });

  test("is pushed only its own, though another tenant runs the very same subscription", async () => {
    const productIds = [newProduct()];
    const { feed } = service.app.services;
    await expect.poll(() => feed.stats.subscribers).toBe(0);
    const [ours, theirs] = ["OURS", "THEIRS"].map((t) => boundTo(t).subscribe({ productIds }));
    await expect.poll(() => feed.stats.liveQueues).toBe(2);
    for (const [n, tenant] of ["THEIRS", "OURS", "OURS", "THEIRS"].entries()) {
      await boundTo(tenant).ingest(nodeEvent(productIds[0], n, n));
    }
    await Promise.all([ours.received(2), theirs.received(2)]);
    expect([ours.quantities(), theirs.quantities()]).toEqual([
      [1, 2],
      [0, 3],
    ]);
  });

  test("writes as its tenant on the socket and the events endpoint, and a replay does too", async () => {
    const id = newProduct();
    const socket = await boundTo("OURS").openSocket();
    await socket.request(INGEST, { events: [nodeEvent(id, 1, 1, { shipNode: "A" })] });
    const events = [
      nodeEvent(id, 1, 2, { shipNode: "B", tenantId: "" }),
      nodeEvent(id, 1, 3, { shipNode: "C", tenantId: "THEIRS" }),
      nodeEvent(id, 9000, 4, { shipNode: "EARLY" }),
    ];
    const post = async (client, sent) =>
      (await client.post("/events", JSON.stringify(sent))).json();
    expect((await post(boundTo("OURS"), events)).results).toMatchObject([
      { outcome: "ACCEPTED" },
      {
        outcome: "INVALID",
        reason: 'data.tenantId must be unset or "OURS", the tenant of its sender, but is "THEIRS"',
      },
      { outcome: "INVALID" },
    ]);
    for (const client of [boundTo("OURS"), boundTo("THEIRS"), admin]) await post(client, events[2]);

    const ids = (await admin.deadLetters()).map((letter) => letter.id);
    now = Date.parse(at(9000));
    const replay = "mutation ($ids: [ID!]!) { replayDeadLetters(ids: $ids) { accepted invalid } }";
    expect(await admin.query(replay, { ids })).toEqual({ accepted: 3, invalid: 1 });
    const { items } = await admin.query(
      `{ nodeAvailability(productIds: ["${id}"]) { items { shipNode tenantId } } }`,
    );
    expect(items.map(Object.values)).toEqual([
      ["A", "OURS"],
      ["B", "OURS"],
      ["EARLY", null],
      ["EARLY", "OURS"],
      ["EARLY", "THEIRS"],
    ]);
  });

  /** Everything that a tenant can read, without what names the tenant or a place in the log. */
  async function viewOf(client, { productIds, shipNodes, inStock, first }) {
    const pages = async (field, args, selection) => {
      const query = `query ($after: String) { ${field}(first: ${first}, after: $after, ${args}) {
        items ${selection} pageInfo { hasNextPage endCursor } } }`;
      const items = [];
      for (let after, more = true; more; ) {
        const page = await client.query(query, { after });
        items.push(...page.items);
        ({ hasNextPage: more, endCursor: after } = page.pageInfo);
      }
      return items;
    };
    const where = `productIds: ${JSON.stringify(productIds)}, shipNodes: ${JSON.stringify(shipNodes)}`;
    const record = "{ productId shipNode sellableQuantity computeTs }";
    const change = `{ previousSellableQuantity transition availability ${record} }`;
    const nodes = await pages("nodeAvailability", where, record);
    const snapshot = client.subscribe({ productIds, shipNodes, scope: "NODE", snapshot: true });
    return {
      nodes,
      inStock: await pages("nodeAvailability", `${where}, inStock: ${inStock}`, record),
      low: await pages(
        "nodeAvailability",
        `${where}, maxQuantity: 1, computedBefore: "${at(4)}"`,
        record,
      ),
      moved: await pages(
        "changes",
        `${where}, quantityChanged: true, until: "2999-01-01T00:00Z"`,
        change,
      ),
      networks: await pages("networkAvailability", "", record),
      products: await pages("productIds", "", ""),
      history: await pages("changes", where, change),
      latest: await pages("changes", `${where}, newestFirst: true`, change),
      restocks: await pages("changes", "transitions: [BACK_IN_STOCK]", change),
      totals: await client.query(
        '{ nodeTotals(productIds: ["A", "B"]) { sellableQuantity nodeCount } }',
      ),
      snapshot: (await snapshot.received(nodes.length)).map(
        ({ availability }) => availability.computeTs,
      ),
    };
  }

  test("gets the same whatever other tenants store", async () => {
    const event = fc
      .tuple(
        fc.constantFrom(nodeEvent, nodeEvent, networkEvent),
        fc.constantFrom("A", "B", "C"),
        fc.nat(5),
        fc.nat(2),
        fc.constantFrom("LEEDS", "YORK"),
      )
      .map(([make, id, second, quantity, shipNode]) => make(id, second, quantity, { shipNode }));
    const step = fc.record({
      event,
      noise: fc.array(fc.tuple(event, fc.constantFrom("THEIRS", "T", "")), { maxLength: 3 }),
    });
    const request = fc.record({
      productIds: fc.option(fc.subarray(["A", "B"]), { freq: 2 }),
      shipNodes: fc.option(fc.subarray(["LEEDS", "YORK"]), { freq: 2 }),
      inStock: fc.boolean(),
      first: fc.constantFrom(2, 100),
    });
    // A service of its own for the tenant that is alone, and a new tenant's name for each run.
    const quiet = await startService({ ...(await newDatabase()), ...SETTINGS });
    let run = 0;
    const steps = fc.array(step, { minLength: 5, maxLength: 12 });
    const property = fc.asyncProperty(steps, request, async (history, asked) => {
      const key = `key=T${run++}`;
      for (const table of ["availability", "change"]) await quiet.sql(`DELETE FROM ${table}`);
      await quiet.sql(`UPDATE log_bound SET (position, token) =
        (SELECT position, token FROM log_bound WHERE name = 'head')`);
      for (const { event: sent, noise } of history) {
        await admin.ingest(noise.map(([e, tenantId]) => ({ ...e, data: { ...e.data, tenantId } })));
        expect(await service.as(key).ingest(sent)).toEqual(await quiet.as(key).ingest(sent));
      }
      expect(await viewOf(service.as(key), asked)).toEqual(await viewOf(quiet.as(key), asked));
    });
    await fc.assert(property, { seed: 12, numRuns: RUNS, endOnFailure: true });
  });
});

describePostgres("a small tenant among a large one", () => {
  test("reads its first page, products, history and snapshot without passing over the other's rows", async () => {
    const env = await postgresDatabase();
    const seeding = await startService({ ...env, ...SETTINGS });
    await seeding.as("key=OURS").ingest(nodeEvent("ZEBRA", 1, 1));
    await seeding.as("key=THEIRS").ingest(range(10_000).map((n) => nodeEvent(`P${n}`, 1, 1)));
    await settled(seeding.as("admin"), "default");
    await seeding.stop();
    const rowsRead = async () => {
      const others =
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
      // A session reports its counts as it ends.
      await expect.poll(() => sql(env.DATABASE_URL, others)).toEqual([]);
      const [{ rows }] = await sql(
        env.DATABASE_URL,
        `SELECT sum(seq_tup_read + idx_tup_fetch)::int AS rows FROM pg_stat_user_tables
         WHERE relname = 'availability'`,
      );
      return rows;
    };
    await sql(env.DATABASE_URL, "ANALYZE");
    // Every start looks through some keys, for its channels' ids.
    const start = async () => {
      const service = await startService({ ...env, ...SETTINGS });
      await service.as("admin").query("{ channels { problems } }");
      return service;
    };
    const first = await rowsRead();
    await (await start()).stop();
    const before = await rowsRead();

    const service = await start();
    const ours = service.as("key=OURS");
    expect(await ours.query("{ nodeAvailability { items { productId } } }")).toEqual({
      items: [{ productId: "ZEBRA" }],
    });
    expect(await ours.query("{ productIds { items } }")).toEqual({ items: ["ZEBRA"] });
    const history = `{ changes(newestFirst: true) { items { ${CHANGE_FIELDS} } } }`;
    expect((await ours.query(history)).items).toHaveLength(1);
    await ours.subscribe({ snapshot: true }).received(1);
    await service.stop();
    expect((await rowsRead()) - before - (before - first)).toBeLessThan(100);
    const scans =
      "SELECT idx_scan::int FROM pg_stat_user_indexes WHERE indexrelname = 'change_tenant_position_idx'";
    expect(await sql(env.DATABASE_URL, scans)).toEqual([{ idx_scan: 1 }]);
  });
});
