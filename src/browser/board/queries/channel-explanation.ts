import type { Client } from "graphql-ws";
import { useEffect } from "preact/hooks";
import { serviceNow } from "../clock.js";
import { EXPLAIN, type Explanation } from "./channel-operations.js";
import { request } from "./connection.js";
import { useChanges } from "./live-stock.js";
import { type Polled, usePolled } from "./polling.js";

export interface Question {
  channel: string;
  productId: string;
  /** Null for shipping. */
  storeId: string | null;
  /** How many records to list. */
  first: number;
}

/** No longer wait is needed, since each poll sets the timer anew. */
const MAX_WAIT_MS = 60_000;

/** An answer with its reason, read again at each event for it and when the clock next changes it. */
export function useExplanation(
  client: Client | undefined,
  question: Question,
): Polled<Explanation> {
  const polled = usePolled(client, readExplanation, question);
  const { data, refresh } = polled;
  const variantIds = data?.variants.map(({ productId }) => productId) ?? [];
  const productIds = variantIds.length > 0 ? variantIds : [question.productId];
  useChanges(client, { productIds }, refresh);
  // A variant may have changed before it was known and followed.
  useEffect(() => {
    if (variantIds.length > 0) refresh();
  }, [variantIds.join("\n")]);
  useEffect(() => {
    if (!data?.validUntil) return;
    const waitMs = Date.parse(data.validUntil) - serviceNow();
    const timer = setTimeout(refresh, Math.min(waitMs, MAX_WAIT_MS));
    return () => clearTimeout(timer);
  }, [data]);
  return polled;
}

async function readExplanation(client: Client, question: Question): Promise<Explanation> {
  return (await request<{ explainStock: Explanation }>(client, EXPLAIN, question)).explainStock;
}
