import { basename } from "node:path";
import { PRODUCTS, productId, range } from "../data/catalogue.ts";
import { Ledger } from "../data/ledger.ts";
import { Audience } from "../load/audience.ts";
import { PAGE_LABEL, shopper } from "../load/pages.ts";
import { broadcaster } from "../load/pushes.ts";
import { ONE_PRODUCT, ONE_RECORD, reader } from "../load/reads.ts";
import { BATCH, ONE_EVENT, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { startSeeded } from "../servers/freshstock.ts";
import { PEERS, type Peer, startPeer } from "../servers/peer.ts";
import type { Server } from "../servers/server.ts";
import { writeConfig } from "./storefront/shop.ts";

const WATCHED_PRODUCTS = 10;

export function oneRecord(run: Run): Promise<Result[]> {
  return compare(run, ONE_RECORD.label, { PostGraphile: 2.4, Mercurius: 1.2 }, (server) =>
    reader(server, ONE_RECORD),
  );
}

export function oneProduct(run: Run): Promise<Result[]> {
  return compare(run, ONE_PRODUCT.label, { PostGraphile: 1.8, Mercurius: 1.1 }, (server) =>
    reader(server, ONE_PRODUCT),
  );
}

export async function page(run: Run): Promise<Result[]> {
  // With no cap in reach, so that a reply shows whether every node was added.
  const CONFIG_FILE = await writeConfig(run, { channels: { default: { maxQuantity: 1e15 } } });
  return compare(run, PAGE_LABEL, { Mercurius: 3 }, shopper, { settings: { CONFIG_FILE } });
}

export function oneEvent(run: Run): Promise<Result[]> {
  return compare(run, ONE_EVENT.label, { PostGraphile: 2.2, Mercurius: 1.5 }, (server) =>
    writer(server, ONE_EVENT),
  );
}

/** The targets are below 1 because the peers keep no log and work out no outcomes. */
export function batch(run: Run): Promise<Result[]> {
  return compare(run, BATCH.label, { PostGraphile: 0.75, Mercurius: 0.8 }, (server) =>
    writer(server, BATCH),
  );
}

export function fanOut(run: Run): Promise<Result[]> {
  const products = range(sized(run, 2_000)).map((socket) => productId(socket % WATCHED_PRODUCTS));
  const label = `${formatNumber(products.length)} sockets on ${WATCHED_PRODUCTS} products, messages/s`;
  const enter = async (server: Server): Promise<Entrant> =>
    broadcaster(server, await Audience.gather(server, products, run.cleanup));
  return compare(run, label, { PostGraphile: 4, Mercurius: 4 }, enter, {
    updatedProducts: WATCHED_PRODUCTS,
  });
}

async function compare(
  run: Run,
  label: string,
  minRatios: Partial<Record<Peer, number>>,
  enter: (server: Server) => Entrant | Promise<Entrant>,
  { updatedProducts = PRODUCTS, settings = {} } = {},
): Promise<Result[]> {
  const ledger = (): Ledger => new Ledger(PRODUCTS, updatedProducts);
  const entrants = [await enter(await startSeeded(run, ledger(), settings))];
  const { beside } = run.options;
  if (beside) {
    const other = await enter(await startSeeded({ ...run, checkout: beside }, ledger(), settings));
    entrants.push({ ...other, name: basename(beside) });
  }
  for (const peer of run.options.alone ? [] : PEERS) {
    entrants.push(await enter(await startPeer(peer, run, ledger())));
  }
  const [{ samples }, ...peers] = await alternate(run, entrants);
  if (peers.length === 0) return [{ label, samples }];
  return peers.map((against) => ({
    label,
    samples,
    against,
    minRatio: minRatios[against.name as Peer],
  }));
}
