/** What the board asks of the API about channels, each with the type of its answer. */
import { KEY_FIELDS, PAGE_INFO, type RecordKey } from "./operations.js";

const ANSWER = "level quantity availableFrom";
export type StockLevel = "IN_STOCK" | "LOW_STOCK" | "OUT_OF_STOCK" | "UNKNOWN";
export interface StockAnswer {
  level: StockLevel;
  quantity: number | null;
  availableFrom: string | null;
}
interface VariantAnswer extends StockAnswer {
  productId: string;
}

export const CHANNELS = `query Channels {
  channels {
    name public tenantId stale newestComputeTs complete behindSeconds
    maxQuantity lowStockAt storeCount levels { level count }
  }
}`;
export interface Channel {
  name: string;
  tenantId: string | null;
  stale: boolean;
  maxQuantity: number;
  public: boolean;
  newestComputeTs: string | null;
  complete: boolean;
  behindSeconds: number;
  lowStockAt: number;
  storeCount: number | null;
  levels: { level: StockLevel; count: number }[];
}

/** Apart from the rest, which is read again at each change and costs far less. */
export const CHANNEL_PROBLEMS = "query ChannelProblems { channels { name problems } }";
export interface ChannelProblems {
  name: string;
  problems: string[] | null;
}

export const CELL_CHANNELS = `query CellChannels($node: String!) {
  channels { name tenantId shippingDeliveryMethod pickupDeliveryMethod hasStore(storeId: $node) }
}`;
export interface CellChannel extends Pick<Channel, "name" | "tenantId"> {
  shippingDeliveryMethod: string;
  pickupDeliveryMethod: string;
  hasStore: boolean;
}

export const CHANNEL_STORES = `query ChannelStores($channel: String!, $first: Int!, $after: String) {
  channelStores(channel: $channel, first: $first, after: $after) {
    items { shipNode name } ${PAGE_INFO}
  }
}`;
export interface ChannelStore {
  shipNode: string;
  name: string | null;
}

export const FEED_HEAD = `query FeedHead($channel: String!) {
  channelStock(channel: $channel, first: 1) { headCursor }
}`;
export interface FeedHead {
  channelStock: { headCursor: string };
}

export const ANSWERS = `query Answers(
  $channel: String!, $storeId: String, $levels: [ProductStockLevel!], $contains: String
  $variants: Int!, $first: Int!, $after: String
) {
  channelStockByProduct(
    channel: $channel, storeId: $storeId, levels: $levels, contains: $contains
    variants: $variants, first: $first, after: $after
  ) {
    items { productId ${ANSWER} changedAt variantCount variants { productId ${ANSWER} } }
    ${PAGE_INFO}
  }
}`;
export interface ListedAnswer extends VariantAnswer {
  changedAt: string;
  variantCount: number;
  variants: VariantAnswer[];
}

export const CHANGED_ANSWERS = `subscription ChangedAnswers(
  $channel: String!, $storeIds: [String!], $after: String!
) {
  channelStockChanged(channel: $channel, storeIds: $storeIds, after: $after) { productId level }
}`;
export interface ChangedAnswers {
  channelStockChanged: { productId: string; level: StockLevel };
}

const FIGURE = `id ${KEY_FIELDS.join(" ")} sellableQuantity known retired computeTs`;
export interface RecordFigure extends RecordKey {
  id: string;
  sellableQuantity: number;
  known: boolean;
  retired: boolean;
  computeTs: string;
}

export const EXPLAIN = `query Explain(
  $channel: String!, $productId: String!, $storeId: String, $first: Int!
) {
  explainStock(channel: $channel, productId: $productId, storeId: $storeId, first: $first) {
    ${ANSWER} message maxQuantity stale validUntil recordCount
    variants { productId ${ANSWER} } records { status countedQuantity availability { ${FIGURE} } }
  }
}`;
export interface Explanation extends StockAnswer {
  message: string;
  maxQuantity: number;
  stale: boolean;
  validUntil: string | null;
  recordCount: number;
  variants: VariantAnswer[];
  records: { status: string; countedQuantity: number | null; availability: RecordFigure }[];
}

export const EVENT_CHANGES = `query EventChanges(
  $eventId: String, $productIds: [String!], $first: Int!, $after: String
) {
  changes(
    eventId: $eventId, productIds: $productIds, newestFirst: true, first: $first, after: $after
  ) {
    items { previousSellableQuantity availability { ${FIGURE} acceptedAt } } ${PAGE_INFO}
  }
}`;
export interface EventChange {
  previousSellableQuantity: number | null;
  availability: RecordFigure & { acceptedAt: string };
}

export const EVENT_LETTERS = `query EventLetters($eventId: String!, $first: Int!, $after: String) {
  deadLetters(eventId: $eventId, newestFirst: true, first: $first, after: $after) {
    items { id replayable origin reason body receivedAt } ${PAGE_INFO}
  }
}`;
