/** Shoppers' queries and pushes, alone and beside one anonymous visitor who asks for all it can. */
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { range } from "../../data/catalogue.ts";
import { Ledger } from "../../data/ledger.ts";
import { buildPost, Connection } from "../../load/connection.ts";
import { openSocket } from "../../load/socket.ts";
import { percentile, type Result } from "../../report.ts";
import { type Cleanup, type Run, scratchFolder, sized } from "../../run.ts";
import { buildDatabase } from "../../servers/build-database.ts";
import { startFreshstock } from "../../servers/freshstock.ts";
import { ingest, type Server } from "../../servers/server.ts";
import { CAP, KEY, nodeId, stockEvent } from "./shop.ts";

const PATH = "/storefront/web";
const PRODUCTS = range(1_000).map((n) => `P${n}`);
const NODES = 300;
const LIVE_PRODUCT = "LIVE";
const SHOPPER_PAUSE_MS = 20;
/** As many queries at once as its allowance admits, with some left for its subscriptions. */
const VISITOR_CONNECTIONS = 8;
const PATIENCE_MS = 30_000;
const MAX_SLOWDOWN = 3;

const STOCK = `query ($ids: [String!]!, $storeId: String) {
  productStock(productIds: $ids, storeId: $storeId) { quantity } }`;
const CHANGED = `subscription ($ids: [String!]!) { productStockChanged(productIds: $ids) { quantity } }`;
const QUARTERS = range(4).map((n) => PRODUCTS.slice(n * 250, (n + 1) * 250));
const HEAVY_QUERY = JSON.stringify({
  query: `query (${range(4).map((n) => `$ids${n}: [String!]!`)}) {
    ${range(4).map((n) => `a${n}: productStock(productIds: $ids${n}) { quantity }`)} }`,
  variables: Object.fromEntries(QUARTERS.map((ids, n) => [`ids${n}`, ids])),
});

/** Loads the service until `signal` aborts. */
type Visitor = (
  port: number,
  address: string,
  signal: AbortSignal,
  cleanup: Cleanup,
) => Promise<void>;
/** Gives the time that one shopper waited, in ms. It throws where the shopper was failed. */
type Shopper = () => Promise<number>;

const VISITORS: Record<string, Visitor> = {
  "asks for 4 × 250 products": askHeavily,
  "subscribes to 250 products and drops them": subscribeAndDrop,
  "does both": async (...visit) => {
    await Promise.all([subscribeAndDrop(...visit), askHeavily(...visit)]);
  },
};

export async function heavyVisitor(run: Run): Promise<Result[]> {
  const nodes = sized(run, NODES);
  const server = await startShop(run, nodes);
  const connection = new Connection(server.port);
  run.cleanup.add(() => connection.close());
  const shoppers = Object.entries({
    "query for 1 product at a store": asking(connection, 1, nodeId(0)),
    "query for 1 product": asking(connection, 1),
    "query for 48 products": asking(connection, 48),
    push: await watching(server, run.cleanup),
  });
  const measure = async (): Promise<number[]> => {
    const medians: number[] = [];
    for (const [, shopper] of shoppers) {
      medians.push(await medianWait(shopper, run.options.seconds / shoppers.length));
    }
    return medians;
  };

  await measure();
  const alone: number[][] = [];
  const loads = Object.entries(VISITORS).map(([name, visitor]) => ({
    name,
    visitor,
    rounds: [] as number[][],
  }));
  for (const _ of range(run.options.rounds)) {
    alone.push(await measure());
    for (const { visitor, rounds } of loads)
      rounds.push(await beside(run, server, visitor, measure));
  }
  return shoppers.flatMap(([what], index) => {
    const samplesOf = (rounds: number[][]): number[] => rounds.map((one) => one[index] as number);
    const label = `${nodes} nodes. A shopper's ${what}, median in ms`;
    const under = Math.round(MAX_SLOWDOWN * percentile(samplesOf(alone), 0.5) * 10) / 10;
    return [
      { label, samples: samplesOf(alone) },
      ...loads.map(({ name, rounds }) => ({
        label: `${label}, beside a visitor that ${name}`,
        samples: samplesOf(rounds),
        under,
      })),
    ];
  });
}

async function startShop(run: Run, nodes: number): Promise<Server> {
  const databaseUrl = await buildDatabase(run, async (server) => {
    for (const productId of [...PRODUCTS, LIVE_PRODUCT]) {
      const quantity = productId === LIVE_PRODUCT ? 0 : CAP;
      const events = range(nodes).map((node) =>
        stockEvent(0, quantity, { productId, shipNode: nodeId(node) }),
      );
      const pickup = stockEvent(0, CAP, { productId, shipNode: nodeId(0), deliveryMethod: "PICK" });
      await ingest(server, [...events, pickup]);
    }
  });
  const CONFIG_FILE = join(await scratchFolder(run.cleanup), "config.json");
  await writeFile(CONFIG_FILE, JSON.stringify({ channels: { web: { public: true } } }));
  return startFreshstock(run, databaseUrl, new Ledger(), { CONFIG_FILE, INGEST_KEYS: KEY });
}

let addresses = 0;

/** Each round's visitor has a new address, so that the round falls within its minute's allowance. */
function newAddress(): string {
  addresses++;
  return `198.18.${addresses >> 8}.${addresses & 255}`;
}

async function beside(
  run: Run,
  { port }: Server,
  visitor: Visitor,
  measure: () => Promise<number[]>,
): Promise<number[]> {
  const [stop, cleanup] = [new AbortController(), run.cleanup.nested()];
  const [medians] = await Promise.all([
    measure().finally(() => stop.abort()),
    visitor(port, newAddress(), stop.signal, cleanup),
  ]);
  await cleanup.run();
  // For the last read of a visitor that has left.
  await sleep(100);
  return medians;
}

async function medianWait(shopper: Shopper, seconds: number): Promise<number> {
  const waits: number[] = [];
  for (const end = performance.now() + seconds * 1000; performance.now() < end; ) {
    waits.push(await shopper());
    await sleep(SHOPPER_PAUSE_MS);
  }
  return percentile(waits, 0.5);
}

function asking(connection: Connection, products: number, storeId?: string): Shopper {
  let asked = 0;
  return async () => {
    const ids = range(products).map(() => PRODUCTS[asked++ % PRODUCTS.length]);
    const body = JSON.stringify({ query: STOCK, variables: { ids, storeId } });
    const startedAt = performance.now();
    const reply = await connection.send(buildPost(PATH, body, undefined, newAddress()));
    if (reply.split(`"quantity":${CAP}`).length !== products + 1) throw new Error(reply);
    return performance.now() - startedAt;
  };
}

/** From a mutation to its push. */
async function watching(server: Server, cleanup: Cleanup): Promise<Shopper> {
  const socket = await openSocket(server.port, cleanup, () => {}, undefined, PATH, newAddress());
  const expectPush = async (quantity: number): Promise<void> => {
    const [data] = await once(socket, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!String(data).includes(`"quantity":${quantity}}`)) throw new Error(`Pushed ${data}`);
  };
  subscribe(socket, "1", [LIVE_PRODUCT]);
  await expectPush(0);
  let updates = 0;
  return async () => {
    const quantity = ++updates % CAP;
    const event = stockEvent(updates, quantity, { productId: LIVE_PRODUCT, shipNode: nodeId(0) });
    const startedAt = performance.now();
    await Promise.all([expectPush(quantity), ingest(server, [event], KEY)]);
    return performance.now() - startedAt;
  };
}

function subscribe(socket: WebSocket, id: string, ids: string[]): void {
  const payload = { query: CHANGED, variables: { ids } };
  socket.send(JSON.stringify({ id, type: "subscribe", payload }));
}

/** Its connections are closed at the end of the round, with their queries unanswered. */
async function askHeavily(...[port, address, signal, cleanup]: Parameters<Visitor>): Promise<void> {
  const request = buildPost(PATH, HEAVY_QUERY, undefined, address);
  const ask = async (): Promise<void> => {
    const connection = new Connection(port);
    cleanup.add(() => connection.close());
    while (!signal.aborted) {
      const { body } = await connection.exchange(request);
      if (body.includes("a minute")) await sleep(100);
      else if (body.includes('"errors"')) throw new Error(`The visitor got ${body.slice(0, 500)}`);
    }
  };
  await Promise.race([once(signal, "abort"), ...range(VISITOR_CONNECTIONS).map(ask)]);
}

/** It drops each subscription once that has all its answers, so that no read is spared. */
async function subscribeAndDrop(
  ...[port, address, signal, cleanup]: Parameters<Visitor>
): Promise<void> {
  const socket = await openSocket(port, cleanup, () => {}, undefined, PATH, address);
  const open = new Map<string, { ids: string[]; answers: number }>();
  let [started, answers] = [0, 0];
  const start = (ids: string[]): void => {
    open.set(String(++started), { ids, answers: 0 });
    subscribe(socket, String(started), ids);
  };
  socket.on("message", (data: Buffer) => {
    const { id, type } = JSON.parse(data.toString("latin1"));
    const subscription = open.get(id);
    if (type !== "next" || !subscription) return;
    answers++;
    if (++subscription.answers < subscription.ids.length) return;
    socket.send(JSON.stringify({ id, type: "complete" }));
    start(subscription.ids);
  });
  for (const ids of QUARTERS) start(ids);
  if (!signal.aborted) await once(signal, "abort");
  if (answers === 0) throw new Error("The visitor was never answered.");
}
