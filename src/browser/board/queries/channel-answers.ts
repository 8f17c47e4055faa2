import type { Client } from "graphql-ws";
import { useEffect, useRef, useState } from "preact/hooks";
import {
  ANSWERS,
  CHANGED_ANSWERS,
  type ChangedAnswers,
  FEED_HEAD,
  type FeedHead,
  type ListedAnswer,
} from "./channel-operations.js";
import { type Failure, request, watch } from "./connection.js";
import type { Page } from "./operations.js";
import { readPage } from "./paging.js";
import { type Polled, usePolled } from "./polling.js";

/** An empty text narrows nothing, and an empty `pickup` is for shipping. */
export interface AnswerQuery {
  channel: string;
  pickup: string;
  level: string;
  search: string;
  after: string | undefined;
}

interface AnswerPage extends Page<ListedAnswer> {
  query: AnswerQuery;
  /** Where the channel's feed ended just before the page was read. */
  headCursor: string;
}

type Change = ChangedAnswers["channelStockChanged"];

const ANSWERS_A_PAGE = 50;
const VARIANTS_A_ROW = 12;

/**
 * One page of a channel's answers. The feed tells of every later change, the clock's too, and the
 * page is read again for one that may concern it. `onChange` hears of them all, with the product
 * where that is known.
 */
export function useAnswers(
  client: Client | undefined,
  query: AnswerQuery,
  onChange: (productId?: string) => void,
): Polled<AnswerPage> {
  const polled = usePolled(client, readAnswers, query);
  const { data: page, refresh } = polled;
  const [lost, setLost] = useState<Failure>();
  const listener = useRef(onChange);
  listener.current = onChange;

  useEffect(() => {
    setLost(undefined);
    if (!client || !page) return;
    const { channel, pickup } = page.query;
    return watch<ChangedAnswers>(
      client,
      CHANGED_ANSWERS,
      { channel, storeIds: pickup ? [pickup] : null, after: page.headCursor },
      ({ channelStockChanged: change }) => {
        if (mayConcern(page, change)) refresh();
        listener.current(change.productId);
      },
      // The next page that is read subscribes anew.
      (failure) => {
        if (failure.code === "CURSOR_EXPIRED") refresh();
        else if (failure.code) setLost(failure);
      },
    );
  }, [client, page]);

  // A new page may have overtaken changes that were about to be pushed.
  useEffect(() => listener.current(), [page?.headCursor]);

  return { ...polled, failure: polled.failure ?? lost };
}

async function readAnswers(
  client: Client,
  query: AnswerQuery,
  signal: AbortSignal,
): Promise<AnswerPage> {
  const { channel, pickup, level, search, after } = query;
  const { channelStock } = await request<FeedHead>(client, FEED_HEAD, { channel });
  const variables = {
    channel,
    storeId: pickup || null,
    levels: level ? [level] : null,
    contains: search || null,
    variants: VARIANTS_A_ROW,
    first: ANSWERS_A_PAGE,
    after,
  };
  const page = await readPage<ListedAnswer>(client, ANSWERS, variables, signal);
  return { ...page, ...channelStock, query };
}

/** Whether the product is on the page, or may now belong on it. */
function mayConcern({ items, pageInfo, query }: AnswerPage, { productId, level }: Change): boolean {
  const shown = items.flatMap((item) => [item, ...item.variants]);
  if (shown.some((answer) => answer.productId === productId)) return true;
  if (query.level && level !== query.level) return false;
  if (pageInfo.hasNextPage && productId > (items.at(-1)?.productId ?? "")) return false;
  // Which accents match which letters is for the service to say.
  if (/[^ -~]/.test(productId + query.search)) return true;
  const words = query.search.toLowerCase().split(" ");
  return words.every((word) => productId.toLowerCase().includes(word));
}
