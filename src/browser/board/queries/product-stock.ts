import type { Client } from "graphql-ws";
import { useEffect, useRef, useState } from "preact/hooks";
import type { View } from "../address.js";
import type { Failure } from "./connection.js";
import {
  byMethod,
  type LiveStock,
  type Selection,
  useChanges,
  useLiveStock,
} from "./live-stock.js";
import { type IdList, idsQuery, type Page } from "./operations.js";
import { MAX_PAGE_ITEMS, readPage, readProducts } from "./paging.js";
import { usePolled, useStandIn } from "./polling.js";

interface ProductQuery extends Pick<View, "search" | "location" | "method"> {
  first: number;
  after: string | undefined;
}

interface ProductPage extends Page<string> {
  selection: Selection;
  /** Whether more locations match than one request can name. */
  locationsWereCut: boolean;
}

export interface ProductStock {
  page: ProductPage | undefined;
  /** Missing until the records of this search, filter and page have come. */
  stock: LiveStock | undefined;
  /** Whether `page` is still for an earlier query. */
  pending: boolean;
  /** Whether even one product has too many records for a snapshot. */
  isTooLarge: boolean;
  failure: Failure | undefined;
}

const PRODUCTS_A_PAGE = 12;

/** One page of products. Only their records are read, so the size of the database is no matter. */
export function useProductStock(client: Client | undefined, view: View): ProductStock {
  const { search, location, method, cursors } = view;
  // A page shrinks until it fits in a snapshot.
  const listing = JSON.stringify([search, location, method, cursors]);
  const [shrunk, setShrunk] = useState<{ listing: string; size: number }>();
  const size = shrunk?.listing === listing ? shrunk.size : PRODUCTS_A_PAGE;

  const query = { search, location, method, first: size || 1, after: cursors.at(-1) };
  const { data: page, pending, refresh, ...products } = usePolled(client, readProductPage, query);
  const productIds = page?.items ?? [];
  const stock = useLiveStock(client, size > 0 ? productIds : [], page?.selection ?? {});
  const isCurrent = !pending && !stock.pending;
  useEffect(() => {
    if (isCurrent && stock.tooMany) setShrunk({ listing, size: Math.floor(stock.tooMany / 2) });
  }, [isCurrent, stock.tooMany, listing]);

  // A product leaves the page with its last record.
  const liveIds = new Set(
    stock.records.flatMap(({ retired, productId }) => (retired ? [] : productId)),
  );
  const hasEmptied = stock.records.some(({ productId }) => !liveIds.has(productId));
  useEffect(() => {
    if (hasEmptied) refresh();
  }, [hasEmptied, liveIds.size]);
  // While the whole list fits on one page, a new product joins it at once.
  const isWhole = !search && cursors.length === 0 && page?.pageInfo.hasNextPage === false;
  useChanges(isWhole && !pending ? client : undefined, page?.selection ?? {}, ({ productId }) => {
    if (!productIds.includes(productId)) refresh();
  });

  const failure = products.failure ?? (stock.tooMany ? undefined : stock.failure);
  const drawn = useRef<string>(null);
  if (isCurrent) drawn.current = listing;
  const mayShow = useStandIn(drawn.current !== listing, client !== undefined && !failure);
  return {
    page,
    stock: mayShow && stock.productIds.length > 0 ? stock : undefined,
    pending,
    isTooLarge: size === 0,
    failure,
  };
}

async function readProductPage(
  client: Client,
  { search, location, method, ...paging }: ProductQuery,
  signal: AbortSignal,
): Promise<ProductPage> {
  const matching = (list: IdList): Promise<Page<string>> =>
    readPage(client, idsQuery(list), { contains: location, first: MAX_PAGE_ITEMS }, signal);
  const found = location
    ? await Promise.all([matching("shipNodes"), matching("distributionGroupIds")])
    : [];
  const [nodes, groups] = found.map(({ items }) => items);
  const selection = { nodes, groups, ...byMethod(method) };
  const page = await readProducts(client, { contains: search, ...selection, ...paging }, signal);
  return {
    ...page,
    selection,
    locationsWereCut: found.some(({ pageInfo }) => pageInfo.hasNextPage),
  };
}
