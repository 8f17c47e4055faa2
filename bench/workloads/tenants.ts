import { BLOCK, PRODUCTS, range, shipNode } from "../data/catalogue.ts";
import { customEventJson } from "../data/events.ts";
import { FIELDS, Ledger } from "../data/ledger.ts";
import { buildRequest, repeatFor, secondsSince } from "../load/connection.ts";
import { SubscriptionClient } from "../load/socket.ts";
import { BATCH, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { buildDatabase, describeIndexes, type Index } from "../servers/build-database.ts";
import { startFreshstock, startSeeded } from "../servers/freshstock.ts";
import { query } from "../servers/postgres.ts";
import { ingest, type Server, seed } from "../servers/server.ts";

const KEY = "the-benchmark-key-of-the-small-tenant";
const CLIENTS = 8;
const PAGE = 50;
const SNAPSHOT_PATIENCE_MS = 60_000;

/** The worst place for a scan: its keys sort after the other tenant's, and its changes are older. */
const SMALL_PRODUCTS = range(100).map((n) => `OWN-${String(n).padStart(3, "0")}`);
const SMALL_RECORDS = SMALL_PRODUCTS.flatMap((productId) =>
  range(5).map((node) => ({ productId, shipNode: shipNode(node), tenantId: "small" })),
);
/** The other tenant's events have lower numbers, so that none can pass for one of these. */
const SMALL_EVENT_IDS = SMALL_RECORDS.map((_, n) => `event-${BLOCK + n}`);

const SNAPSHOT = `subscription { availabilityChanged(snapshot: true) { cursor availability { ${FIELDS} } } }`;

const PAGES = [
  {
    label: `first ${PAGE} records`,
    document: `{ nodeAvailability(first: ${PAGE}) { items { ${FIELDS} } } }`,
    ids: /event-\d+/g,
    expected: SMALL_EVENT_IDS.slice(0, PAGE),
  },
  {
    label: `first ${PAGE} product ids`,
    document: `{ productIds(first: ${PAGE}) { items } }`,
    ids: /[A-Z]+-[\d-]+/g,
    expected: SMALL_PRODUCTS.slice(0, PAGE),
  },
  {
    label: `latest ${PAGE} changes`,
    document: `{ changes(newestFirst: true, first: ${PAGE}) { items { availability { ${FIELDS} } } } }`,
    ids: /event-\d+/g,
    expected: SMALL_EVENT_IDS.toReversed().slice(0, PAGE),
  },
];

export async function tenantReads(run: Run): Promise<Result[]> {
  const growth = { records: sized(run, 5_000_000), changes: sized(run, 2_000_000) };
  const fillBoth = async (server: Server): Promise<void> => {
    await seedSmallTenant(server);
    await seed(server);
  };
  const among = `Among ${formatNumber(growth.records)} records and ${formatNumber(growth.changes)} changes of another`;
  const servers = [
    await startBound(run, among, await buildDatabase(run, fillBoth, growth, largeTenant())),
    await startBound(run, "Alone", await buildDatabase(run, seedSmallTenant)),
  ];

  const results: Result[] = [];
  const compare = async (what: string, enter: (server: Server) => Entrant): Promise<void> => {
    const [{ samples }, against] = await alternate(run, servers.map(enter));
    results.push({ label: `${among}. A tenant's ${what}`, samples, against, minRatio: 0.5 });
  };
  for (const page of PAGES) {
    const what = `${page.label}, ${CLIENTS} connections, requests/s`;
    await compare(what, (server) => pageReader(server, page));
  }
  const what = `snapshot of ${SMALL_RECORDS.length} records, ${CLIENTS} sockets, snapshots/s`;
  await compare(what, (server) => snapshotReader(run, server));
  return results;
}

export async function tenantIngest(run: Run): Promise<Result[]> {
  const indexed = await startSeeded(run, largeTenant());
  const unindexed = await startSeeded(run, largeTenant());
  const indexes = await tenantIndexes(unindexed.databaseUrl);
  if (indexes.length === 0) throw new Error("There is no tenant index to leave out.");
  for (const { drop } of indexes) await query(unindexed.databaseUrl, drop);

  const [{ samples }, against] = await alternate(run, [
    { ...writer(indexed, BATCH), name: "With tenant indexes" },
    { ...writer(unindexed, BATCH), name: "No tenant indexes" },
  ]);
  if ((await tenantIndexes(unindexed.databaseUrl)).length > 0) {
    throw new Error("A tenant index came back during the rounds.");
  }
  return [{ label: `Events with a tenant. ${BATCH.label}`, samples, against, minRatio: 0.95 }];
}

function largeTenant(): Ledger {
  return new Ledger(PRODUCTS, PRODUCTS, "large");
}

function seedSmallTenant(server: Server): Promise<void> {
  const events = SMALL_RECORDS.map((key, n) => customEventJson(BLOCK + n, key));
  return ingest(server, events);
}

async function startBound(run: Run, name: string, databaseUrl: string): Promise<Server> {
  const settings = { TENANT_READ_KEYS: `small=${KEY}` };
  return { ...(await startFreshstock(run, databaseUrl, new Ledger(), settings)), name };
}

function pageReader({ name, port }: Server, page: (typeof PAGES)[number]): Entrant {
  const request = buildRequest(page.document, "{}", KEY);
  const measure = (seconds: number): Promise<number> =>
    repeatFor(seconds, port, CLIENTS, async (connection) => {
      checkIds((await connection.send(request)).match(page.ids) ?? [], page.expected);
    });
  return { name, measure };
}

function snapshotReader(run: Run, { name, port }: Server): Entrant {
  const measure = async (seconds: number): Promise<number> => {
    const cleanup = run.cleanup.nested();
    const clients = await Promise.all(
      range(CLIENTS).map(() => SubscriptionClient.open(port, cleanup, KEY)),
    );
    // Closing the sockets fails a snapshot that never ends.
    const deadline = setTimeout(() => cleanup.run(), seconds * 1000 + SNAPSHOT_PATIENCE_MS);
    cleanup.add(() => clearTimeout(deadline));

    const startedAt = performance.now();
    let snapshots = 0;
    const repeat = async (client: SubscriptionClient): Promise<void> => {
      for (; secondsSince(startedAt) < seconds; snapshots++) {
        const ids = (await client.snapshot(SNAPSHOT)).map(({ eventId }) => eventId);
        checkIds(ids, SMALL_EVENT_IDS);
      }
    };
    await Promise.all(clients.map(repeat));
    const rate = snapshots / secondsSince(startedAt);
    await cleanup.run();
    return rate;
  };
  return { name, measure };
}

function checkIds(ids: string[], expected: string[]): void {
  if (ids.length === expected.length && ids.every((id, n) => id === expected[n])) return;
  throw new Error(
    `Expected the tenant's ${expected.length} ids from ${expected[0]}, and got ${ids.length}: ${ids.slice(0, PAGE)}`,
  );
}

async function tenantIndexes(url: string): Promise<Index[]> {
  const tables = ["availability", "change"].map((table) => describeIndexes(url, table));
  return (await Promise.all(tables)).flat().filter(({ name }) => name.includes("tenant"));
}
