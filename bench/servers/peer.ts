import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { productId } from "../data/catalogue.ts";
import { FIELDS, type Ledger, type StoredRecord } from "../data/ledger.ts";
import type { Run } from "../run.ts";
import { NodeProcess } from "./node-process.ts";
import { createDatabase, query } from "./postgres.ts";
import { type Api, PAGE_QUERY, type Server, seed } from "./server.ts";

const FOLDER = join(import.meta.dirname, "peers");

export const PEERS = ["PostGraphile", "Mercurius"] as const;
export type Peer = (typeof PEERS)[number];

const POSTGRAPHILE: Api = {
  oneRecord: `query ($productId: String!, $shipNode: String!) { allAvailabilitiesList(condition: { productId: $productId, shipNode: $shipNode }) { ${FIELDS} } }`,
  oneProduct: `query ($productId: String!) { allAvailabilitiesList(condition: { productId: $productId }) { ${FIELDS} } }`,
  page: { path: "/graphql", query: PAGE_QUERY.replace("productStock", "productStockList") },
  ingestEvent: "mutation ($event: JSON!) { ingestEvent(input: { event: $event }) { result } }",
  ingestEvents: "mutation ($events: JSON!) { ingestEvents(input: { events: $events }) { result } }",
  subscription: `subscription ($productId: String!) { availabilityChanged(productId: $productId) { availability { ${FIELDS} } } }`,
  acceptedIn: (reply) => Number(/"result":(\d+)/.exec(reply)?.[1]),
};

const MERCURIUS: Api = {
  oneRecord: `query ($productId: String!, $shipNode: String!) { availability(productId: $productId, shipNode: $shipNode) { ${FIELDS} } }`,
  oneProduct: `query ($productId: String!) { availability(productId: $productId) { ${FIELDS} } }`,
  page: { path: "/graphql", query: PAGE_QUERY },
  ingestEvent: "mutation ($event: JSON!) { result: ingestEvent(event: $event) }",
  ingestEvents: "mutation ($events: JSON!) { result: ingestEvents(events: $events) }",
  subscription: POSTGRAPHILE.subscription,
  acceptedIn: POSTGRAPHILE.acceptedIn,
};

const PRODUCTS_SQL = `
  SELECT product_id AS "productId", ship_node AS "shipNode", compute_ts AS "computeTs",
    event_id AS "eventId", sellable_quantity AS "sellableQuantity"
  FROM availability WHERE product_id = ANY ($1) AND delivery_method = 'SHP'`;

/** A peer, on a new database that holds the first block of records. */
export async function startPeer(name: Peer, run: Run, ledger: Ledger): Promise<Server> {
  const databaseUrl = await createDatabase(run);
  await query(databaseUrl, await readFile(join(FOLDER, "schema.sql"), "utf8"));
  const settings = { DATABASE_URL: databaseUrl, GRAPHILE_ENV: "production" };
  const port = await new NodeProcess(
    [`${name.toLowerCase()}.ts`],
    FOLDER,
    settings,
    run.cleanup,
  ).port();
  const readProducts = (products: number[]): Promise<StoredRecord[]> =>
    query(databaseUrl, PRODUCTS_SQL, [products.map(productId)]);
  const api = name === "Mercurius" ? MERCURIUS : POSTGRAPHILE;
  const server = { name, port, api, databaseUrl, ledger, readProducts };
  await seed(server);
  return server;
}
