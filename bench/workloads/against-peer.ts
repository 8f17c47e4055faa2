import { PRODUCTS, productId, range } from "../data/catalogue.ts";
import { Ledger } from "../data/ledger.ts";
import { Audience } from "../load/audience.ts";
import { broadcaster } from "../load/pushes.ts";
import { ONE_PRODUCT, ONE_RECORD, reader } from "../load/reads.ts";
import { BATCH, ONE_EVENT, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { startSeeded } from "../servers/freshstock.ts";
import { startPeer } from "../servers/peer.ts";
import type { Server } from "../servers/server.ts";

const WATCHED_PRODUCTS = 10;

export function oneRecord(run: Run): Promise<Result[]> {
  return compare(run, ONE_RECORD.label, 2, (server) => reader(server, ONE_RECORD));
}

export function oneProduct(run: Run): Promise<Result[]> {
  return compare(run, ONE_PRODUCT.label, 1, (server) => reader(server, ONE_PRODUCT));
}

export function oneEvent(run: Run): Promise<Result[]> {
  return compare(run, ONE_EVENT.label, 2, (server) => writer(server, ONE_EVENT));
}

/** The target is below 1 because the peer keeps no log and works out no outcomes. */
export function batch(run: Run): Promise<Result[]> {
  return compare(run, BATCH.label, 0.6, (server) => writer(server, BATCH));
}

export function fanOut(run: Run): Promise<Result[]> {
  const products = range(sized(run, 2_000)).map((socket) => productId(socket % WATCHED_PRODUCTS));
  const label = `${formatNumber(products.length)} sockets on ${WATCHED_PRODUCTS} products, messages/s`;
  const enter = async (server: Server): Promise<Entrant> =>
    broadcaster(server, await Audience.gather(server, products, run.cleanup));
  return compare(run, label, 2, enter, WATCHED_PRODUCTS);
}

async function compare(
  run: Run,
  label: string,
  leastRatio: number,
  enter: (server: Server) => Entrant | Promise<Entrant>,
  updatedProducts = PRODUCTS,
): Promise<Result[]> {
  const entrants: Entrant[] = [];
  for (const start of run.options.alone ? [startSeeded] : [startSeeded, startPeer]) {
    entrants.push(await enter(await start(run, new Ledger(PRODUCTS, updatedProducts))));
  }
  const [{ samples }, against] = await alternate(run, entrants);
  return [{ label, samples, against, leastRatio }];
}
