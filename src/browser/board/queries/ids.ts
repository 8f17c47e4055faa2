import type { Client } from "graphql-ws";
import { type IdList, idsQuery } from "./operations.js";
import { readPage } from "./paging.js";
import { usePolled } from "./polling.js";

/** All the ids of a list, read once. */
export function useIds(client: Client | undefined, list: IdList): string[] | undefined {
  return usePolled(client, readAll, list, { once: true }).data;
}

async function readAll(client: Client, list: IdList, signal: AbortSignal): Promise<string[]> {
  const first = Number.POSITIVE_INFINITY;
  return (await readPage<string>(client, idsQuery(list), { first }, signal)).items;
}
