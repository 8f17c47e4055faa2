/** A replica under a steady, mixed load for --seconds in all, to see whether its memory levels off. */
import { writeFile } from "node:fs/promises";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { PRODUCTS, productId, range } from "../data/catalogue.ts";
import { draw } from "../data/events.ts";
import { buildPost, buildRequest, onConnections } from "../load/connection.ts";
import { openSocket } from "../load/socket.ts";
import { formatNumber, percentile, type Result } from "../report.ts";
import { Cleanup, type Run, sized } from "../run.ts";
import { type Freshstock, startFreshstock, startSeeded } from "../servers/freshstock.ts";
import { checkStored, PAGE_QUERY } from "../servers/server.ts";
import { KEY, writeConfig } from "./storefront/shop.ts";

interface Visit {
  path: string;
  payload: { query: string; variables: object };
  address: string;
  onMessage(message: Buffer): void;
  onFailure(error: Error): void;
}

const CHANNEL = "/storefront/web";
const VISITORS = 1_000;
const MAX_STAY_MS = 30_000;
/** Each has a mutation of ten events, and two pages. */
const STEP_MS = 50;
const RELOAD_MS = 10_000;
const PERIODS = 6;

const SUBSCRIPTIONS: ((ids: string[]) => Pick<Visit, "path" | "payload">)[] = [
  (ids) =>
    subscription(CHANNEL, "[String!]!", "productStockChanged(productIds: $v) { id quantity }", ids),
  (ids) => {
    const lines = ids.map((productId) => ({ productId, quantity: 2 }));
    const field = "basketStockChanged(lines: $v) { available lines { availableQuantity } }";
    return subscription(CHANNEL, "[BasketStockInput!]!", field, lines);
  },
  (ids) => {
    const field = "availabilityChanged(productIds: $v, snapshot: true) { cursor }";
    return subscription("/graphql", "[String!]", field, ids.slice(0, 1));
  },
];

export async function soak(run: Run): Promise<Result[]> {
  const seeded = await startSeeded(run);
  await seeded.process.stop();
  const configAt = (reloads: number): object => ({
    channels: { web: { public: true, maxQuantity: 1e6, lowStockAt: 3 + (reloads % 2) } },
  });
  const CONFIG_FILE = await writeConfig(run, configAt(0));
  const settings = { CONFIG_FILE, INGEST_KEYS: KEY, PUBLIC_READS: "true" };
  const server = await startFreshstock(run, seeded.databaseUrl, seeded.ledger, settings);

  const endAt = performance.now() + run.options.seconds * 1000;
  const repeat = async (
    pauseMs: number,
    step: (n: number) => Promise<unknown>,
  ): Promise<number> => {
    let count = 0;
    while (performance.now() < endAt) await Promise.all([step(count++), sleep(pauseMs)]);
    return count;
  };
  const { api, ledger, port } = server;
  const sizes: number[] = [];
  let visits = 0;
  const [[steps = 0], reloads] = await Promise.all([
    onConnections(port, 1, (connection) =>
      repeat(STEP_MS, async (n) => {
        const events = ledger.eventsJson(ledger.take(10), 10);
        await connection.send(buildRequest(api.ingestEvents, `{"events":[${events}]}`, KEY));
        for (const page of [2 * n, 2 * n + 1]) {
          const body = { query: PAGE_QUERY, variables: { productIds: productsOf(page, 48) } };
          await connection.send(
            buildPost(CHANNEL, JSON.stringify(body), undefined, addressOf(page)),
          );
        }
      }),
    ),
    repeat(RELOAD_MS, (n) => writeFile(CONFIG_FILE, JSON.stringify(configAt(n + 1)))),
    repeat(1_000, async (n) => {
      sizes.push(await server.process.megabytes());
      if (n % 60 === 0)
        console.error(`soak, minute ${n / 60}: ${formatNumber(sizes[n] ?? NaN)} MB`);
    }),
    ...range(sized(run, VISITORS)).map(async (visitor) => {
      await sleep(visitor * 10);
      await repeat(0, () => visit(server, visits++));
    }),
  ]);
  await checkStored(server);

  const counts = { connections: visits, events: steps * 10, pages: steps * 2, reloads };
  const size = sizes.length / PERIODS;
  return [
    ...Object.entries(counts).map(([what, count]) => ({
      label: `Soak, ${what}`,
      samples: [count],
    })),
    ...range(PERIODS).map((period) => ({
      label: `Soak, RSS in MB in part ${period + 1} of ${PERIODS}`,
      samples: sizes.slice(period * size, (period + 1) * size),
    })),
    {
      label: "Soak, MB by which the median of the last third passes that of the middle one",
      samples: [
        percentile(sizes.slice(4 * size), 0.5) - percentile(sizes.slice(2 * size, 4 * size), 0.5),
      ],
      under: 10,
    },
  ];
}

/** One shopper subscribes, stays a while, and drops the connection. A quarter use an event stream. */
async function visit({ port }: Freshstock, n: number): Promise<void> {
  const cleanup = new Cleanup();
  const answered = Promise.withResolvers<void>();
  let failure: Error | undefined;
  const onFailure = (error: Error): void => {
    failure ??= error;
    answered.resolve();
  };
  const onMessage = (message: Buffer): void => {
    if (message.includes('"error')) onFailure(new Error(`A subscriber got ${message}`));
    else if (message.includes('"data"')) answered.resolve();
  };
  const asked = SUBSCRIPTIONS[n % SUBSCRIPTIONS.length]?.(productsOf(n, 5));
  const open = n % 4 === 0 ? openEventStream : openSubscription;
  try {
    await open(port, cleanup, { ...asked, address: addressOf(n), onMessage, onFailure } as Visit);
    await sleep(draw(17, n, MAX_STAY_MS));
    await Promise.race([answered.promise, sleep(MAX_STAY_MS, null, { ref: false })]).then(
      (late) => {
        if (late === null) throw new Error("A subscriber got no first answer.");
      },
    );
    if (failure) throw failure;
  } finally {
    await cleanup.run();
  }
}

async function openSubscription(port: number, cleanup: Cleanup, visit: Visit): Promise<void> {
  const { path, payload, address, onMessage, onFailure } = visit;
  const socket = await openSocket(port, cleanup, onFailure, undefined, path, address);
  socket.on("message", onMessage).send(JSON.stringify({ id: "1", type: "subscribe", payload }));
}

function openEventStream(port: number, cleanup: Cleanup, visit: Visit): void {
  const { path, payload, address, onMessage, onFailure } = visit;
  const search = new URLSearchParams({ ...payload, variables: JSON.stringify(payload.variables) });
  const headers = {
    accept: "text/event-stream",
    "apollo-require-preflight": "true",
    "x-forwarded-for": address,
  };
  const request = get(`http://127.0.0.1:${port}${path}?${search}`, { headers }, (response) => {
    response.on("data", onMessage).on("error", onFailure);
    response.on("end", () => onFailure(new Error("An event stream ended.")));
  });
  cleanup.add(() => request.on("error", () => {}).destroy());
  request.on("error", onFailure);
}

function subscription(
  path: string,
  type: string,
  field: string,
  v: unknown,
): Pick<Visit, "path" | "payload"> {
  return { path, payload: { query: `subscription ($v: ${type}) { ${field} }`, variables: { v } } };
}

function productsOf(n: number, count: number): string[] {
  return range(count).map((index) => productId((draw(18, n, PRODUCTS) + index * 61) % PRODUCTS));
}

/** Each is new, so that whatever is kept for an address would pile up. They only fill a header. */
function addressOf(n: number): string {
  return `198.${18 + ((n >> 16) & 1)}.${(n >> 8) & 255}.${n & 255}`;
}
