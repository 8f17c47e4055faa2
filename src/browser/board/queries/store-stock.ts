import type { Client } from "graphql-ws";
import type { View } from "../address.js";
import { serviceNow } from "../clock.js";
import { sellableAt } from "../windows.js";
import type { Failure } from "./connection.js";
import { useChanges, useLiveStock } from "./live-stock.js";
import { type Availability, type Page, STORE_RECORDS } from "./operations.js";
import { MAX_PAGE_ITEMS, readPage, readProducts } from "./paging.js";
import { usePolled } from "./polling.js";

export interface StoreQuery extends Pick<View, "store" | "search" | "method" | "show"> {
  lowAt: number;
  staleMs: number;
  after: string | undefined;
}

interface StorePage extends Page<Availability> {
  query: StoreQuery;
  /** Whether the search matched more products than one request can name. */
  searchWasCut: boolean;
}

export interface StoreStock {
  page: StorePage | undefined;
  /** The page's records as they are now, less those that no longer belong in it. */
  records: Availability[];
  pending: boolean;
  failure: Failure | undefined;
}

const RECORDS_A_PAGE = 50;

/** One page of a store's records. The service picks them, and a subscription keeps them fresh. */
export function useStoreStock(
  client: Client | undefined,
  query: StoreQuery,
  now: number,
): StoreStock {
  const { data: page, pending, failure, refresh } = usePolled(client, readStorePage, query);
  const items = page?.items ?? [];
  const productIds = [...new Set(items.map(({ productId }) => productId))];
  const nodes = [page?.query.store ?? query.store];
  const live = useLiveStock(client, productIds, { nodes, groups: [] });

  // What sells out joins the list at once, where it would fall on this page.
  const soldOut = { nodes, transitions: ["OUT_OF_STOCK"] };
  useChanges(query.show === "out" ? client : undefined, soldOut, (productId) => {
    if (!page?.pageInfo.hasNextPage || productId <= (productIds.at(-1) ?? "")) refresh();
  });

  const pushed = new Map(live.records.map((record) => [record.id, record]));
  const records = items
    .map((item) => fresher(item, pushed.get(item.id)))
    .filter((record) => page && belongs(record, page.query, now));
  return { page, records, pending, failure: failure ?? live.failure };
}

async function readStorePage(
  client: Client,
  query: StoreQuery,
  signal: AbortSignal,
): Promise<StorePage> {
  const { store, search, method, after } = query;
  const products = search
    ? await readProducts(client, { contains: search, first: MAX_PAGE_ITEMS }, signal)
    : undefined;
  const variables = {
    ...conditions(query),
    store,
    productIds: products?.items,
    filter: method ? { deliveryMethods: [method] } : undefined,
    first: RECORDS_A_PAGE,
    after,
  };
  const page = await readPage<Availability>(client, STORE_RECORDS, variables, signal);
  return { ...page, query, searchWasCut: products?.pageInfo.hasNextPage ?? false };
}

function conditions({ show, lowAt, staleMs }: StoreQuery): object {
  if (show === "out") return { inStock: false };
  if (show === "low") return { inStock: true, maxQuantity: lowAt };
  if (show === "stale") return { computedBefore: new Date(serviceNow() - staleMs).toISOString() };
  return {};
}

/** The same conditions, but on what holds now. */
function belongs(record: Availability, { show, lowAt, staleMs }: StoreQuery, now: number): boolean {
  if (record.retired) return false;
  const quantity = sellableAt(record, now);
  if (show === "out") return quantity === 0;
  if (show === "low") return quantity !== null && quantity > 0 && quantity <= lowAt;
  if (show === "stale") return Date.parse(record.computeTs) < serviceNow() - staleMs;
  return true;
}

function fresher(read: Availability, pushed: Availability | undefined): Availability {
  return pushed && Date.parse(pushed.computeTs) >= Date.parse(read.computeTs) ? pushed : read;
}
