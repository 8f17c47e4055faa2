import { BLOCK } from "../data/catalogue.ts";
import type { Ledger, ReadProducts, StoredRecord } from "../data/ledger.ts";
import { buildRequest, onConnections } from "../load/connection.ts";
import { query } from "./postgres.ts";

/** The same operations, in one server's schema. */
export interface Api {
  oneRecord: string;
  oneProduct: string;
  /** A listing page, and the address that answers it. */
  page: { path: string; query: string };
  ingestEvent: string;
  ingestEvents: string;
  subscription: string;
  /** How many events a mutation's reply says were accepted. NaN where any was invalid. */
  acceptedIn(reply: string): number;
}

export interface Server {
  name: string;
  port: number;
  api: Api;
  /** Null for Freshstock's embedded database. */
  databaseUrl: string | null;
  ledger: Ledger;
  readProducts: ReadProducts;
}

export const PAGE_QUERY =
  "query ($productIds: [String!]!) { productStock(productIds: $productIds) { productId level quantity } }";

const EVENTS_A_REQUEST = 1_000;
const BYTES_A_REQUEST = 4_000_000;

export function checkStored({ ledger, readProducts }: Server): Promise<void> {
  return ledger.checkStored(readProducts);
}

/** The records in a reply, however deep its schema puts them. */
export function recordsIn(reply: string): StoredRecord[] {
  const find = (value: unknown): StoredRecord[] => {
    if (typeof value !== "object" || value === null) return [];
    return "eventId" in value ? [value as StoredRecord] : Object.values(value).flatMap(find);
  };
  return find(JSON.parse(reply));
}

export async function ask(
  port: number,
  document: string,
  variablesJson: string,
  key?: string,
): Promise<string> {
  const request = buildRequest(document, variablesJson, key);
  return (await onConnections(port, 1, (connection) => connection.send(request))).join();
}

export async function ingest({ port, api }: Server, events: string[], key?: string): Promise<void> {
  const longest = events.reduce((most, { length }) => Math.max(most, length), 1);
  const size = Math.min(EVENTS_A_REQUEST, Math.ceil(BYTES_A_REQUEST / longest));
  for (let start = 0; start < events.length; start += size) {
    const batch = events.slice(start, start + size);
    const reply = await ask(port, api.ingestEvents, `{"events":[${batch}]}`, key);
    if (api.acceptedIn(reply) !== batch.length) throw new Error(`Not all were accepted: ${reply}`);
  }
}

/** Creates the first block of records through the server's own mutation. */
export async function seed(server: Server): Promise<void> {
  await ingest(server, server.ledger.eventsJson(0, BLOCK));
  if (server.databaseUrl) await query(server.databaseUrl, "VACUUM ANALYZE");
}
