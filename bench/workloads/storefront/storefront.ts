import { BLOCK, range } from "../../data/catalogue.ts";
import { draw } from "../../data/events.ts";
import { Ledger } from "../../data/ledger.ts";
import { onConnections, repeatFor } from "../../load/connection.ts";
import { formatNumber, type Result } from "../../report.ts";
import { alternate, type Entrant } from "../../rounds.ts";
import type { Run } from "../../run.ts";
import { startFreshstock } from "../../servers/freshstock.ts";
import { alsoTenfold, counted, stress } from "../overload/stress.ts";
import { oneProduct } from "./one-product.ts";
import {
  askAndCheck,
  groupBasket,
  groupRecords,
  groupStock,
  pickupRecords,
  pickupStores,
  type Question,
  type Questions,
  summedStock,
} from "./questions.ts";
import { buildShop, type Shop } from "./shop.ts";

const QUESTIONS = 2_000;
/** Every reply is checked for errors. Checking all of their figures would cost too much. */
const CHECK_EVERY = 10;
const SUM = "productStock for 48 products, each summed over 500 nodes";

/** The label, the connections, the question, the read of as many records, and the least ratio. */
const COMPARISONS: [string, number, Questions, Questions, number][] = [
  ["productStock for 48 products of a group", 32, groupStock(48), groupRecords(48), 1],
  ["basketStock for 30 lines", 32, groupBasket(30), groupRecords(30), 1],
  // At most three times as long.
  ["pickupStores for 10 lines among 2,000 stores", 1, pickupStores, pickupRecords, 0.334],
];

export async function storefront(run: Run): Promise<Result[]> {
  const shop = await buildShop(run);
  const server = await startFreshstock(run, shop.databaseUrl, new Ledger(), shop.settings);
  const entrant = (name: string, connections: number, questions: Questions): Entrant => {
    const prepared = range(QUESTIONS).map((n) => questions(n, draw(10, n, shop.blocks)));
    let sent = 0;
    const measure = (seconds: number): Promise<number> =>
      repeatFor(seconds, server.port, connections, async (connection) => {
        const n = sent++;
        const { request, check } = prepared[n % QUESTIONS] as Question;
        const reply = await connection.send(request);
        if (n % CHECK_EVERY === 0) check(reply);
      });
    return { name, measure };
  };
  const labelOf = (what: string, connections: number): string =>
    `${formatNumber(shop.blocks * BLOCK)} records. ${what}, ${counted(connections, "connection")}, requests/s`;

  const results: Result[] = [];
  for (const [what, connections, question, records, minRatio] of COMPARISONS) {
    const [{ samples }, against] = await alternate(run, [
      entrant(what, connections, question),
      entrant("nodeAvailability", connections, records),
    ]);
    results.push({ label: labelOf(what, connections), samples, against, minRatio });
  }
  const [{ samples }] = await alternate(run, [entrant(SUM, 4, summedStock)]);
  return [
    ...results,
    { label: labelOf(SUM, 4), samples },
    ...(await alsoTenfold(run.options.small ? 2 : 10, (clients) => sumsAtOnce(run, shop, clients))),
    ...(await oneProduct(run, shop, server)),
  ];
}

/** A refusal fails the round: each client must be answered. */
function sumsAtOnce(run: Run, shop: Shop, clients: number): Promise<Result[]> {
  let sent = 0;
  return stress(run, {
    ...shop,
    label: `${SUM}, ${counted(clients, "client")} at once`,
    load: ({ port }) =>
      onConnections(port, clients, async (connection) => {
        await askAndCheck(connection, summedStock(sent, sent++ % shop.blocks));
        return "answered" as const;
      }),
  });
}
