import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { productId } from "../data/catalogue.ts";
import { FIELDS, Ledger, type StoredRecord } from "../data/ledger.ts";
import { type Run, scratchFolder } from "../run.ts";
import { NodeProcess } from "./node-process.ts";
import { createDatabase, hasTable, query } from "./postgres.ts";
import { type Api, ask, PAGE_QUERY, recordsIn, type Server, seed } from "./server.ts";

export interface Freshstock extends Server {
  process: NodeProcess;
  inbox: string;
}

const API: Api = {
  oneRecord: `query ($productId: String!, $shipNode: String!) { nodeAvailability(productIds: [$productId], shipNodes: [$shipNode]) { items { ${FIELDS} } } }`,
  oneProduct: `query ($productId: String!) { nodeAvailability(productIds: [$productId]) { items { ${FIELDS} } } }`,
  page: { path: "/storefront/default", query: PAGE_QUERY },
  ingestEvent:
    "mutation ($event: AvailabilityEventInput!) { ingestEvent(event: $event) { outcome } }",
  ingestEvents:
    "mutation ($events: [JSON]!) { ingestEvents(events: $events) { accepted invalid } }",
  subscription: `subscription ($productId: String!) { availabilityChanged(productIds: [$productId]) { availability { ${FIELDS} } } }`,
  acceptedIn(reply) {
    if (reply.includes('"ACCEPTED"')) return 1;
    return reply.includes('"STALE"') ? 0 : Number(/"accepted":(\d+),"invalid":0/.exec(reply)?.[1]);
  },
};

const PRODUCTS_QUERY = `query ($productIds: [String!]) {
  nodeAvailability(productIds: $productIds, filter: { deliveryMethods: ["SHP"] }, first: 1000) {
    items { productId shipNode computeTs eventId sellableQuantity }
  }
}`;

let started = 0;

/** Freshstock with its default settings, on a new database that holds the first block of records. */
export async function startSeeded(
  run: Run,
  ledger = new Ledger(),
  settings: Record<string, string> = {},
): Promise<Freshstock & { databaseUrl: string }> {
  const databaseUrl = await createDatabase(run);
  const server = await startFreshstock(run, databaseUrl, ledger, settings);
  await seed(server);
  return { ...server, databaseUrl };
}

/** Resolves once its channels' answers are stored, so that working them out falls on no round. */
export async function startFreshstock(
  ...start: Parameters<typeof launchFreshstock>
): Promise<Freshstock> {
  const [, databaseUrl, , settings] = start;
  const server = await launchFreshstock(...start);
  while (databaseUrl && !(await isComplete(databaseUrl, settings?.CONFIG_FILE))) await sleep(100);
  return server;
}

export async function launchFreshstock(
  run: Run,
  databaseUrl: string | null,
  ledger: Ledger,
  extraSettings: Record<string, string> = {},
): Promise<Freshstock> {
  const folder = await scratchFolder(run.cleanup);
  const inbox = join(folder, "inbox");
  const settings = { PORT: "0", DATABASE_URL: databaseUrl ?? "", INBOX_DIR: inbox };
  const process = new NodeProcess(
    [...profiling(run), join(run.checkout, "dist/cli/main.js"), "serve"],
    folder,
    { ...settings, ...extraSettings },
    run.cleanup,
  );
  const port = await process.port();
  const readProducts = async (products: number[]): Promise<StoredRecord[]> => {
    const variables = JSON.stringify({ productIds: products.map(productId) });
    return recordsIn(await ask(port, PRODUCTS_QUERY, variables));
  };
  return { name: "Freshstock", port, api: API, databaseUrl, ledger, readProducts, process, inbox };
}

/** An earlier release, which stores no answers, always is. */
export async function isComplete(databaseUrl: string, configFile?: string): Promise<boolean> {
  if (!(await hasTable(databaseUrl, "channel"))) return true;
  const { channels = { default: {} } } = configFile
    ? JSON.parse(await readFile(configFile, "utf8"))
    : {};
  const names = Object.keys(channels);
  const sql = "SELECT FROM channel WHERE name = ANY($1) AND rework_after IS NULL";
  return (await query(databaseUrl, sql, [names])).length === names.length;
}

function profiling({ name, options }: Run): string[] {
  if (!options.profile) return [];
  const file = `${name}-${++started}.cpuprofile`;
  return ["--cpu-prof", `--cpu-prof-dir=${options.profile}`, `--cpu-prof-name=${file}`];
}
