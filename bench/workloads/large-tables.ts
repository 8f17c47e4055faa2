import { BLOCK, blockPrefix, NODES, PRODUCTS, range } from "../data/catalogue.ts";
import { FIELDS, Ledger } from "../data/ledger.ts";
import { ONE_PRODUCT, type Read, reader } from "../load/reads.ts";
import { BATCH, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { startFreshstock, startSeeded } from "../servers/freshstock.ts";
import { query } from "../servers/postgres.ts";
import type { Server } from "../servers/server.ts";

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
    const server = await startGrown(run, new Ledger(blocks * PRODUCTS), async (url) => {
      const renamed = { key: "replace(key, $1, $2)" };
      const prefixes = range(blocks)
        .slice(1)
        .map((block) => [blockPrefix(0), blockPrefix(block)]);
      await cloneRows(url, "availability", "key", renamed, prefixes);
    });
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
      results.push({ label: `${name}. ${label}`, samples, against, leastRatio: 0.5 });
    }
  }
  return results;
}

export async function history(run: Run): Promise<Result[]> {
  const changes = sized(run, 2_000_000);
  const server = await startGrown(run, new Ledger(), async (url) => {
    const offsets = range(changes / BLOCK)
      .slice(1)
      .map((block) => [block * BLOCK]);
    await cloneRows(url, "change", "position", { position: "position + $1" }, offsets);
    await query(url, "UPDATE log_bound SET position = $1 WHERE name = 'head'", [changes]);
  });
  const [{ samples }] = await alternate(run, [reader(server, HISTORY)]);
  return [{ label: `A log of ${formatNumber(changes)} changes. ${HISTORY.label}`, samples }];
}

/** Freshstock writes the first block, and is stopped while `grow` works on its tables. */
async function startGrown(
  run: Run,
  ledger: Ledger,
  grow: (url: string) => Promise<void>,
): Promise<Server> {
  const { process, databaseUrl } = await startSeeded(run);
  await process.stop();
  await grow(databaseUrl);
  await query(databaseUrl, "VACUUM ANALYZE");
  await query(databaseUrl, "CHECKPOINT");
  return startFreshstock(run, databaseUrl, ledger);
}

/** Copies the first block of rows once for each list of values, with some columns changed. */
async function cloneRows(
  url: string,
  table: string,
  order: string,
  changed: Record<string, string>,
  copies: unknown[][],
): Promise<void> {
  const columns = await query<{ name: string }>(
    url,
    "SELECT column_name AS name FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position",
    [table],
  );
  const insert = `
    INSERT INTO ${table} SELECT ${columns.map(({ name }) => changed[name] ?? name)} FROM original`;
  await query(url, `CREATE UNLOGGED TABLE original AS SELECT * FROM ${table} ORDER BY ${order}`);
  const waiting = copies.values();
  const copy = async (): Promise<void> => {
    for (const values of waiting) await query(url, insert, values);
  };
  await Promise.all([copy(), copy()]);
  await query(url, "DROP TABLE original");
}
