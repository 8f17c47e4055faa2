import { BLOCK, NODES, PRODUCTS } from "../data/catalogue.ts";
import { FIELDS, Ledger } from "../data/ledger.ts";
import { ONE_PRODUCT, type Read, reader } from "../load/reads.ts";
import { BATCH, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { buildDatabase } from "../servers/build-database.ts";
import { startFreshstock } from "../servers/freshstock.ts";
import { type Server, seed } from "../servers/server.ts";

const ONE_STORE: Read = {
  label: "One store's first 50 products, 32 connections, requests/s",
  connections: 32,
  query: () =>
    `query ($shipNode: String!) { nodeAvailability(shipNodes: [$shipNode], first: 50) { items { ${FIELDS} } } }`,
  by: ["shipNode"],
  records: 50,
};

const HISTORY: Read = {
  label: "One product's latest 50 changes, 32 connections, requests/s",
  connections: 32,
  query: () =>
    `query ($productId: String!) { changes(productIds: [$productId], newestFirst: true, first: ${NODES}) { items { availability { ${FIELDS} } } } }`,
  by: ["productId"],
  records: NODES,
};

export async function scale(run: Run): Promise<Result[]> {
  const servers: Server[] = [];
  for (const blocks of run.options.small ? [1, 2, 5] : [1, 10, 100]) {
    const url = await buildDatabase(run, seed, { records: blocks * BLOCK });
    const server = await startFreshstock(run, url, new Ledger(blocks * PRODUCTS));
    servers.push({ ...server, name: `${formatNumber(blocks * BLOCK)} records` });
  }

  const loads: [string, (server: Server) => Entrant][] = [
    [ONE_PRODUCT.label, (server) => reader(server, ONE_PRODUCT)],
    [ONE_STORE.label, (server) => reader(server, ONE_STORE)],
    [BATCH.label, (server) => writer(server, BATCH)],
  ];
  const results: Result[] = [];
  for (const [label, enter] of loads) {
    const [against, ...larger] = await alternate(run, servers.map(enter));
    for (const { name, samples } of larger) {
      results.push({ label: `${name}. ${label}`, samples, against, minRatio: 0.5 });
    }
  }
  return results;
}

export async function history(run: Run): Promise<Result[]> {
  const changes = sized(run, 2_000_000);
  const url = await buildDatabase(run, seed, { changes });
  const server = await startFreshstock(run, url, new Ledger());
  const [{ samples }] = await alternate(run, [reader(server, HISTORY)]);
  return [{ label: `A log of ${formatNumber(changes)} changes. ${HISTORY.label}`, samples }];
}
