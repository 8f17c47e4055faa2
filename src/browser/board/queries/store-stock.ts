import type { Client } from "graphql-ws";
import { useEffect } from "preact/hooks";
import type { View } from "../address.js";
import { serviceNow } from "../clock.js";
import { edgesOf, sellableAt } from "../windows.js";
import type { Failure } from "./connection.js";
import { byMethod, useChanges, useLiveStock } from "./live-stock.js";
import { type Availability, type Page, STORE_RECORDS } from "./operations.js";
import { readPage } from "./paging.js";
import { usePolled, useStandIn } from "./polling.js";

export interface StoreQuery extends Pick<View, "store" | "search" | "method" | "show"> {
  lowAt: number;
  staleMs: number;
  after: string | undefined;
}

export interface StoreStock {
  page: Page<Availability> | undefined;
  /** The page's records as they are now, less those that no longer belong in it. */
  records: Availability[];
  pending: boolean;
  failure: Failure | undefined;
}

const RECORDS_A_PAGE = 50;
const LISTS_BY_FIGURE = ["out", "low", "unknown"];
/** Longer than between two polls, each of which learns of any later window. */
const SOON_MS = 60_000;

/**
 * One page of a store's records. The service picks them, and a subscription keeps them fresh. The
 * page is read again whenever an update or the clock makes a record join it or leave it.
 */
export function useStoreStock(
  client: Client | undefined,
  query: StoreQuery,
  now: number,
): StoreStock {
  const selection = { nodes: [query.store], ...byMethod(query.method) };
  // Before the read, so that no update falls between the two.
  useChanges(LISTS_BY_FIGURE.includes(query.show) ? client : undefined, selection, (record) => {
    if (!records.some(({ id }) => id === record.id) && mayJoin(record, page, query)) refresh();
  });
  const { data, pending, failure, refresh } = usePolled(client, readStorePage, query);
  const page = useStandIn(pending, client !== undefined && !failure) ? data : undefined;
  const items = page?.items ?? [];
  const productIds = [...new Set(items.map(({ productId }) => productId))];
  const live = useLiveStock(client, productIds, selection);

  const pushed = new Map(live.records.map((record) => [record.id, record]));
  const records = items
    .map((item) => fresher(item, pushed.get(item.id)))
    .filter((record) => belongs(record, query, now));

  const left = items.length - records.length;
  const isDue = Date.parse(page?.validUntil ?? "") <= now;
  useEffect(() => {
    if (!pending && (left > 0 || isDue)) refresh();
  }, [page, left, isDue]);
  return { page, records, pending, failure: failure ?? live.failure };
}

function readStorePage(
  client: Client,
  query: StoreQuery,
  signal: AbortSignal,
): Promise<Page<Availability>> {
  const { store, search, method, after } = query;
  const variables = { nodes: [store], contains: search, ...byMethod(method), ...conditions(query) };
  return readPage(client, STORE_RECORDS, { ...variables, first: RECORDS_A_PAGE, after }, signal);
}

function conditions({ show, lowAt, staleMs }: StoreQuery): object {
  if (show === "out") return { inStock: false };
  if (show === "low") return { inStock: true, maxQuantity: lowAt };
  if (show === "unknown") return { known: false };
  if (show === "stale") return { computedBefore: new Date(serviceNow() - staleMs).toISOString() };
  return {};
}

/** The same conditions, for a record in hand at any moment. */
function belongs(record: Availability, { show, lowAt, staleMs }: StoreQuery, ms: number): boolean {
  if (record.retired) return false;
  const quantity = sellableAt(record, ms);
  if (show === "out") return quantity === 0;
  if (show === "low") return quantity !== null && quantity > 0 && quantity <= lowAt;
  if (show === "unknown") return quantity === null;
  if (show === "stale") return Date.parse(record.computeTs) < ms - staleMs;
  return true;
}

/** Whether an updated record belongs now or soon, and is not past the page's end. */
function mayJoin(
  record: Availability,
  page: Page<Availability> | undefined,
  query: StoreQuery,
): boolean {
  const last = page?.pageInfo.hasNextPage ? page.items.at(-1) : undefined;
  if (last && record.productId > last.productId) return false;
  const now = serviceNow();
  const edges = edgesOf(record).filter(({ ms }) => ms > now && ms < now + SOON_MS);
  return [{ ms: now }, ...edges].some(({ ms }) => belongs(record, query, ms));
}

function fresher(read: Availability, pushed: Availability | undefined): Availability {
  return pushed && Date.parse(pushed.computeTs) >= Date.parse(read.computeTs) ? pushed : read;
}
