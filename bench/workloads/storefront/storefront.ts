import { basename } from "node:path";
import { BLOCK } from "../../data/catalogue.ts";
import { Ledger } from "../../data/ledger.ts";
import { onConnections } from "../../load/connection.ts";
import { BATCH } from "../../load/writes.ts";
import { formatNumber, formatResults, type Result, type Series } from "../../report.ts";
import { alternate, type Entrant } from "../../rounds.ts";
import type { Run } from "../../run.ts";
import { type Freshstock, startFreshstock } from "../../servers/freshstock.ts";
import { query } from "../../servers/postgres.ts";
import { alsoTenfold, counted, stress } from "../overload/stress.ts";
import { asking } from "./asking.ts";
import { oneProduct } from "./one-product.ts";
import {
  askAndCheck,
  groupBasket,
  groupRecords,
  groupStock,
  pickupRecords,
  pickupStores,
  type Questions,
  styleStock,
  summedStock,
} from "./questions.ts";
import { buildShop, CHANNELS, type Shop, writeConfig } from "./shop.ts";
import { clockStep, firstStart, loadStyles, webhookLatency } from "./stored-answers.ts";
import { caughtUp, flooding, whileUpdating } from "./updates.ts";

/** The checkout of --beside, on a shop of its own. */
interface Other {
  name: string;
  shop: Shop;
  server: Freshstock;
}

const SUM = "productStock for 48 products, each summed over 500 nodes";
const GROUP_PAGE = "productStock for 48 products of a group";

/** The label, the connections, the question, the read of as many records, and the least ratio. */
const COMPARISONS: [string, number, Questions, Questions, number][] = [
  [GROUP_PAGE, 32, groupStock(48), groupRecords(48), 1],
  ["basketStock for 30 lines", 32, groupBasket(30), groupRecords(30), 1],
  // At most three times as long.
  ["pickupStores for 10 lines among 2,000 stores", 1, pickupStores, pickupRecords, 0.334],
];

/** One shop of five million records serves all of these, since it takes minutes to build. */
export async function storefront(run: Run): Promise<Result[]> {
  const [shop, other] = [await buildShop(run), await startOther(run)];
  const { server, results } = await firstStart(run, shop, "Two new channels");
  const add = (more: Result[]): void => {
    console.error(formatResults(more));
    results.push(...more);
  };
  console.error(formatResults(results));
  await query(shop.databaseUrl, "VACUUM ANALYZE channel_answer");
  add(await questions(run, shop, server, other));
  add(await loadStyles(run, server));
  add(await storedPages(run, shop, server));
  add(await oneProduct(run, shop, server));
  add(await clockStep(run, server));
  await server.process.stop();
  add(await alsoTenfold(run.options.small ? 2 : 10, (clients) => sumsAtOnce(run, shop, clients)));
  add(await webhookLatency(run, shop));
  add(await ingestRate(run, shop, other));
  if (other) {
    await other.server.process.stop();
    add((await firstStart(run, other.shop, `The first start after ${other.name}`)).results);
  }
  return results;
}

export async function ingestRateAlone(run: Run): Promise<Result[]> {
  return ingestRate(run, await buildShop(run), await startOther(run));
}

async function startOther(run: Run): Promise<Other | null> {
  const { beside: checkout } = run.options;
  if (!checkout) return null;
  const shop = await buildShop({ ...run, checkout });
  const server = await startFreshstock(
    { ...run, checkout },
    shop.databaseUrl,
    new Ledger(),
    shop.settings,
  );
  return { name: basename(checkout), shop, server };
}

async function questions(
  run: Run,
  shop: Shop,
  server: Freshstock,
  other: Other | null,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [what, connections, question, records, minRatio] of COMPARISONS) {
    const [{ samples }, against, beside] = await alternate(run, [
      asking(what, shop, server, connections, question),
      asking("nodeAvailability", shop, server, connections, records),
      ...(other ? [asking(other.name, other.shop, other.server, connections, question)] : []),
    ]);
    const label = labelOf(shop, what, connections);
    results.push({ label, samples, against, minRatio });
    if (beside) results.push({ label, samples, against: beside });
  }
  return results;
}

/** Pages that only stored answers make quick, against a page that is one record a product. */
async function storedPages(run: Run, shop: Shop, server: Freshstock): Promise<Result[]> {
  const [against, sums, styles] = (await whileUpdating(shop, server, 100, () =>
    alternate(run, [
      asking(GROUP_PAGE, shop, server, 32, groupStock(48)),
      asking(SUM, shop, server, 32, summedStock(shop.blocks)),
      asking("Styles", shop, server, 32, styleStock(shop.blocks)),
    ]),
  )) as [Series, Series, Series];
  const label = (what: string): string => labelOf(shop, `${what}, beside 100 events/s`, 32);
  return [
    { label: label(SUM), samples: sums.samples, against, minRatio: 0.5 },
    {
      label: label("productStock for 48 parents of 18 variants"),
      samples: styles.samples,
      against,
      minRatio: 0.33,
    },
  ];
}

/** The follower catches up between the rounds, so that it takes nothing from the other's. */
async function ingestRate(run: Run, shop: Shop, other: Other | null): Promise<Result[]> {
  const CONFIG_FILE = await writeConfig(run, { channels: { sum: CHANNELS.sum } });
  const server = await startFreshstock(run, shop.databaseUrl, new Ledger(), {
    ...shop.settings,
    CONFIG_FILE,
  });
  const flood = flooding(server.name, shop, server);
  const catchUps: number[] = [];
  const own: Entrant = {
    name: flood.name,
    async measure(seconds) {
      const rate = await flood.measure(seconds);
      const endedAt = performance.now();
      await caughtUp(server);
      catchUps.push((performance.now() - endedAt) / 1000);
      return rate;
    },
  };
  const others = other ? [flooding(other.name, other.shop, other.server)] : [];
  const [{ samples }, against] = await alternate(run, [own, ...others]);
  await server.process.stop();
  return [
    {
      label: `With one summing channel kept up to date. ${BATCH.label}`,
      samples,
      against,
      minRatio: 0.85,
    },
    {
      label: "Seconds to catch up after such a round",
      samples: catchUps.slice(-run.options.rounds),
    },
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
        await askAndCheck(connection, summedStock(shop.blocks)(sent++, 0));
        return "answered" as const;
      }),
  });
}

function labelOf({ blocks }: Shop, what: string, connections: number): string {
  return `${formatNumber(blocks * BLOCK)} records. ${what}, ${counted(connections, "connection")}, requests/s`;
}
