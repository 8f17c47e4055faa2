import pg from "pg";
import { BLOCK, nodeOf, productId, productOf, range, shipNode } from "../data/catalogue.ts";
import { computeMsOf, quantityOf, windowJson } from "../data/events.ts";
import { Ledger } from "../data/ledger.ts";
import { secondsSince } from "../load/connection.ts";
import type { Run } from "../run.ts";
import { createDatabase, query } from "./postgres.ts";

const BATCH_EVENTS = 1_000;
const WRITERS = 2;

const TABLE = `
  CREATE TABLE availability (
    product_id text COLLATE "C", ship_node text COLLATE "C", compute_ts timestamptz NOT NULL,
    event_id text NOT NULL, quantity float8 NOT NULL, windows text NOT NULL,
    PRIMARY KEY (product_id, ship_node)
  ) WITH (fillfactor = 70)`;

const UPSERT = `
  INSERT INTO availability AS stored
  SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[], $5::float8[], $6::text[])
  ON CONFLICT (product_id, ship_node) DO UPDATE SET compute_ts = excluded.compute_ts,
    event_id = excluded.event_id, quantity = excluded.quantity, windows = excluded.windows
  WHERE stored.compute_ts < excluded.compute_ts`;

const PRODUCTS_SQL = `
  SELECT product_id AS "productId", ship_node AS "shipNode", compute_ts AS "computeTs",
    event_id AS "eventId", quantity AS "sellableQuantity"
  FROM availability WHERE product_id = ANY ($1)`;

/**
 * The ceiling for ingest, in events a second: the guarded upsert through `pg`, with no parsing, no
 * log, no outcomes and no second index. Its batches are made before the clock starts.
 */
export async function measureBareUpsert(run: Run, events: number): Promise<number> {
  const url = await createDatabase(run);
  await query(url, TABLE);
  const ledger = new Ledger();
  await upsert(url, batchesOf(ledger, 0, BLOCK));
  await query(url, "VACUUM ANALYZE");

  const batches = batchesOf(ledger, ledger.take(events), events);
  const startedAt = performance.now();
  await upsert(url, batches);
  const rate = events / secondsSince(startedAt);
  await ledger.checkStored((products) => query(url, PRODUCTS_SQL, [products.map(productId)]));
  return rate;
}

async function upsert(url: string, batches: unknown[][][]): Promise<void> {
  const waiting = batches.values();
  const write = async (): Promise<void> => {
    const client = new pg.Client(url);
    await client.on("error", () => {}).connect();
    try {
      for (const values of waiting) await client.query({ name: "upsert", text: UPSERT, values });
    } finally {
      await client.end();
    }
  };
  await Promise.all(range(WRITERS).map(write));
}

/** Each batch as columns: every record's best event, in one order so that writers cannot deadlock. */
function batchesOf(ledger: Ledger, first: number, events: number): unknown[][][] {
  return range(events / BATCH_EVENTS).map((batch) => {
    const oldestFirst = range(BATCH_EVENTS)
      .map((offset) => first + batch * BATCH_EVENTS + offset)
      .sort((a, b) => computeMsOf(a) - computeMsOf(b));
    const best = new Map(oldestFirst.map((event) => [ledger.recordOf(event), event]));
    const rows = [...best].sort(([a], [b]) => productOf(a) - productOf(b) || a - b);
    return [
      rows.map(([record]) => productId(productOf(record))),
      rows.map(([record]) => shipNode(nodeOf(record))),
      rows.map(([, event]) => new Date(computeMsOf(event)).toISOString()),
      rows.map(([, event]) => `event-${event}`),
      rows.map(([, event]) => quantityOf(event)),
      rows.map(([, event]) => windowJson(quantityOf(event))),
    ];
  });
}
