import { isDeepStrictEqual } from "node:util";
import { productId, range } from "../data/catalogue.ts";
import { draw } from "../data/events.ts";
import type { Entrant } from "../rounds.ts";
import { query } from "../servers/postgres.ts";
import type { Server } from "../servers/server.ts";
import { buildPost, repeatFor } from "./connection.ts";

export const PAGE_LABEL =
  "A page of 48 products, each summed over 50 nodes, 32 connections, requests/s";

const PRODUCTS_A_PAGE = 48;
const CONNECTIONS = 32;
const PAGES = 2_000;
/** Every reply is checked for errors. Checking all of their figures would cost too much. */
const CHECK_EVERY = 20;

/** The peers' best case: their sums read an index alone. It would slow their writes. */
const COVERING_INDEX =
  "CREATE INDEX ON availability (product_id) INCLUDE (sellable_quantity) WHERE delivery_method = 'SHP'";

/** Asks for listing pages from all over the catalogue, as fast as they are answered. */
export async function shopper({ name, api, ledger, port, databaseUrl }: Server): Promise<Entrant> {
  if (databaseUrl && api.page.path === "/graphql") await query(databaseUrl, COVERING_INDEX);
  const totals = range(ledger.products).map((product) => ledger.totalOf(product));
  const pages = range(PAGES).map((page) => {
    const first = draw(16, page, ledger.products);
    const products = range(PRODUCTS_A_PAGE).map((n) => (first + n * 61) % ledger.products);
    const body = { query: api.page.query, variables: { productIds: products.map(productId) } };
    const expected = products.map((product) => ({
      productId: productId(product),
      level: "IN_STOCK",
      quantity: totals[product],
    }));
    return { request: buildPost(api.page.path, JSON.stringify(body)), expected };
  });
  let sent = 0;
  const measure = (seconds: number): Promise<number> =>
    repeatFor(seconds, port, CONNECTIONS, async (connection) => {
      const n = sent++;
      const { request, expected } = pages[n % PAGES] as (typeof pages)[number];
      const reply = await connection.send(request);
      if (n % CHECK_EVERY > 0) return;
      if (isDeepStrictEqual(Object.values(JSON.parse(reply).data), [expected])) return;
      throw new Error(`A page has a wrong sum: ${reply.slice(0, 500)}`);
    });
  return { name, measure };
}
