import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { productId } from "../data/catalogue.ts";
import { FIELDS, type Ledger, type StoredRecord } from "../data/ledger.ts";
import type { Run } from "../run.ts";
import { NodeProcess } from "./node-process.ts";
import { createDatabase, query } from "./postgres.ts";
import { type Api, type Server, seed } from "./server.ts";

const FOLDER = join(import.meta.dirname, "postgraphile");

const API: Api = {
  oneRecord: `query ($productId: String!, $shipNode: String!) { allAvailabilitiesList(condition: { productId: $productId, shipNode: $shipNode }) { ${FIELDS} } }`,
  oneProduct: `query ($productId: String!) { allAvailabilitiesList(condition: { productId: $productId }) { ${FIELDS} } }`,
  ingestEvent: "mutation ($event: JSON!) { ingestEvent(input: { event: $event }) { result } }",
  ingestEvents: "mutation ($events: JSON!) { ingestEvents(input: { events: $events }) { result } }",
  subscription: `subscription ($productId: String!) { availabilityChanged(productId: $productId) { availability { ${FIELDS} } } }`,
  acceptedIn: (reply) => Number(/"result":(\d+)/.exec(reply)?.[1]),
};

const PRODUCTS_SQL = `
  SELECT product_id AS "productId", ship_node AS "shipNode", compute_ts AS "computeTs",
    event_id AS "eventId", sellable_quantity AS "sellableQuantity"
  FROM availability WHERE product_id = ANY ($1) AND delivery_method = 'SHP'`;

/** PostGraphile, on a new database that holds the first block of records. */
export async function startPeer(run: Run, ledger: Ledger): Promise<Server> {
  const databaseUrl = await createDatabase(run);
  await query(databaseUrl, await readFile(join(FOLDER, "schema.sql"), "utf8"));
  const settings = { DATABASE_URL: databaseUrl, GRAPHILE_ENV: "production" };
  const port = await new NodeProcess(["serve.ts"], FOLDER, settings, run.cleanup).port();
  const readProducts = (products: number[]): Promise<StoredRecord[]> =>
    query(databaseUrl, PRODUCTS_SQL, [products.map(productId)]);
  const server = { name: "PostGraphile", port, api: API, databaseUrl, ledger, readProducts };
  await seed(server);
  return server;
}
