import type { Client } from "graphql-ws";
import { request } from "./connection.js";
import { type Page, PRODUCTS } from "./operations.js";

export const MAX_PAGE_ITEMS = 1_000;

export interface PageRequest {
  /** May be Infinity. */
  first: number;
  after?: string | null;
  [variable: string]: unknown;
}

/** Reads `first` items of a query's one field. The service may end a page early, so it goes on. */
export async function readPage<Item>(
  client: Client,
  query: string,
  { first, after = null, ...variables }: PageRequest,
  signal: AbortSignal,
): Promise<Page<Item>> {
  const items: Item[] = [];
  let pageInfo = { hasNextPage: true, endCursor: after };
  const turnovers: string[] = [];
  while (pageInfo.hasNextPage && items.length < first && !signal.aborted) {
    const data = await request<Record<string, Page<Item>>>(client, query, {
      ...variables,
      first: Math.min(first - items.length, MAX_PAGE_ITEMS),
      after: pageInfo.endCursor,
    });
    const page = Object.values(data)[0] as Page<Item>;
    items.push(...page.items);
    pageInfo = page.pageInfo;
    if (page.validUntil) turnovers.push(page.validUntil);
  }
  return { items, pageInfo, validUntil: turnovers.sort()[0] };
}

export function readProducts(
  client: Client,
  variables: PageRequest & { contains?: string },
  signal: AbortSignal,
): Promise<Page<string>> {
  return readPage(client, PRODUCTS, variables, signal);
}
