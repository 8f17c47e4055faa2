import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../data/catalogue.ts";
import { customEventJson } from "../data/events.ts";
import { Ledger } from "../data/ledger.ts";
import { openSocket } from "../load/socket.ts";
import { formatNumber, percentile, type Result } from "../report.ts";
import { type Run, sized } from "../run.ts";
import { startFreshstock } from "../servers/freshstock.ts";
import { createDatabase } from "../servers/postgres.ts";
import { ingest } from "../servers/server.ts";
import { caughtUp } from "./storefront/updates.ts";

const QUERY = `subscription ($productIds: [String!]!) {
  productStockChanged(productIds: $productIds) { productId level quantity availableFrom stale } }`;
const PRODUCTS_A_SOCKET = 50;
/** To store the events and their answers, and to subscribe. */
const LEAD_MS = 25_000;
const ROUND_MS = 4_000;

/** Every watched product has a new window at the same moment, once in each round. */
export async function clock(run: Run): Promise<Result[]> {
  const server = await startFreshstock(run, await createDatabase(run), new Ledger());
  const products = range(sized(run, 20_000)).map((product) => `TIMED-${product}`);
  const firstAt = Date.now() + LEAD_MS;
  const moments = range(run.options.rounds).map((round) => firstAt + round * ROUND_MS);
  // A push's quantity says which moment it is for.
  const [currentAvailability, ...futureAvailability] = [undefined, ...moments].map((at, index) => ({
    fromTs: at && new Date(at),
    availableQuantity: index % 10,
  }));
  const data = { computeTs: new Date(), currentAvailability, futureAvailability };
  await ingest(
    server,
    products.map((productId, event) => customEventJson(event, { ...data, productId })),
  );
  await caughtUp(server);

  const delays = moments.map((): number[] => []);
  let firstAnswers = 0;
  let failure: Error | undefined;
  const fail = (error: Error): void => {
    failure ??= error;
  };
  const receive = (message: Buffer): void => {
    const round = Math.floor((Date.now() - firstAt) / ROUND_MS);
    const quantity = Math.max(round + 1, 0) % 10;
    if (!message.includes(`"quantity":${quantity},`)) fail(new Error(`A socket got ${message}`));
    else if (round < 0) firstAnswers++;
    else delays[round]?.push(Date.now() - (moments[round] as number));
  };
  for (let start = 0; start < products.length; start += PRODUCTS_A_SOCKET) {
    const socket = await openSocket(
      server.port,
      run.cleanup,
      fail,
      undefined,
      server.api.page.path,
    );
    const variables = { productIds: products.slice(start, start + PRODUCTS_A_SOCKET) };
    socket.on("message", receive);
    socket.send(
      JSON.stringify({ id: "1", type: "subscribe", payload: { query: QUERY, variables } }),
    );
  }
  await sleep(firstAt + moments.length * ROUND_MS - Date.now());

  if (failure) throw failure;
  const counts = [firstAnswers, ...delays.map(({ length }) => length)];
  if (counts.some((count) => count !== products.length)) {
    throw new Error(
      `Each round should have had ${products.length} pushes, but they had ${counts}.`,
    );
  }
  const label = `${formatNumber(products.length)} watched products that change at one moment by the clock, ms to`;
  return [
    { label: `${label} the median push`, samples: delays.map((some) => percentile(some, 0.5)) },
    {
      label: `${label} the last push`,
      samples: delays.map((some) => percentile(some, 1)),
      under: 1_000,
    },
  ];
}
