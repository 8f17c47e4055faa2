/** What the board asks of the API about stock, each with the type of its answer. */

import type { Timestamp } from "../../../domain/timestamp.js";

export interface Page<Item> {
  items: Item[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
  /** Of a list of records: when the clock next changes which are in it. */
  validUntil?: string | null;
}
export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";

export const PRODUCTS = `query Products(
  $contains: String, $nodes: [String!], $groups: [String!], $filter: StockFilter
  $first: Int!, $after: String
) {
  productIds(
    contains: $contains, shipNodes: $nodes, distributionGroupIds: $groups, filter: $filter
    first: $first, after: $after
  ) {
    items ${PAGE_INFO}
  }
}`;

export type IdList = "shipNodes" | "distributionGroupIds" | "deliveryMethods";
export function idsQuery(list: IdList): string {
  return `query Ids($contains: String, $first: Int!, $after: String) {
    ${list}(contains: $contains, first: $first, after: $after) { items ${PAGE_INFO} }
  }`;
}

/** With the delivery method, what tells apart the records of one product at one location. */
export const QUALIFIERS = {
  unitOfMeasure: "unit",
  productClass: "class",
  segmentType: "segment type",
  segment: "segment",
  tenantId: "tenant",
};
export type Qualifier = keyof typeof QUALIFIERS;

export interface RecordKey extends Record<Qualifier, string | null> {
  productId: string;
  shipNode: string | null;
  distributionGroupId: string | null;
  deliveryMethod: string;
}
export const KEY_FIELDS = [
  "productId",
  "shipNode",
  "distributionGroupId",
  "deliveryMethod",
  ...Object.keys(QUALIFIERS),
] as (keyof RecordKey)[];

export interface StockWindow {
  fromTs: Timestamp | null;
  toTs: Timestamp | null;
  sellableQuantity: number;
}
export interface Windows<Window = StockWindow> {
  computeTs: Timestamp;
  currentAvailability: Window;
  futureAvailability: Window[];
}

const WINDOWS = `computeTs currentAvailability { fromTs toTs sellableQuantity }
  futureAvailability { fromTs toTs sellableQuantity }`;

const RECORD = `id ${KEY_FIELDS.join(" ")} retired ${WINDOWS}`;
export interface Availability extends RecordKey, Windows {
  id: string;
  retired: boolean;
}

export const STOCK = `subscription Stock(
  $productIds: [String!], $nodes: [String!], $groups: [String!], $filter: StockFilter
) {
  availabilityChanged(
    productIds: $productIds, shipNodes: $nodes, distributionGroupIds: $groups, filter: $filter
    snapshot: true
  ) {
    cursor availability { ${RECORD} }
  }
}`;
export interface Stock {
  availabilityChanged: { cursor: string | null; availability: Availability };
}

export const CHANGES = `subscription Changes(
  $productIds: [String!], $nodes: [String!], $groups: [String!], $filter: StockFilter
) {
  availabilityChanged(
    productIds: $productIds, shipNodes: $nodes, distributionGroupIds: $groups, filter: $filter
  ) {
    cursor availability { ${RECORD} }
  }
}`;

export const STORE_RECORDS = `query StoreRecords(
  $nodes: [String!], $contains: String, $filter: StockFilter, $known: Boolean, $inStock: Boolean
  $maxQuantity: Float, $computedBefore: Timestamp, $first: Int!, $after: String
) {
  nodeAvailability(
    shipNodes: $nodes, productIdContains: $contains, filter: $filter, known: $known
    inStock: $inStock, maxQuantity: $maxQuantity, computedBefore: $computedBefore
    first: $first, after: $after
  ) {
    items { ${RECORD} } ${PAGE_INFO} validUntil
  }
}`;

export const CELL_DETAIL = `query CellDetail(
  $productIds: [String!], $nodes: [String!], $groups: [String!], $filter: StockFilter
) {
  nodeAvailability(productIds: $productIds, shipNodes: $nodes, filter: $filter) {
    items { ...Current }
  }
  networkAvailability(productIds: $productIds, distributionGroupIds: $groups, filter: $filter) {
    items { ...Current }
  }
  changes(
    productIds: $productIds, shipNodes: $nodes, distributionGroupIds: $groups, filter: $filter
    newestFirst: true, first: 100
  ) {
    items { availability { ...Figure } }
  }
}
fragment Figure on Availability { eventId acceptedAt retired ${WINDOWS} }
fragment Current on Availability {
  ...Figure eventTime currentAvailability { ...Window } futureAvailability { ...Window }
}
fragment Window on AvailabilityWindow {
  fromTs toTs sellableQuantity availableQuantity fulfillmentAllowed
  supplyQuantity demandQuantity reservedQuantity consumedSafetyQuantity
}`;
export interface CellDetail {
  nodeAvailability: { items: Current[] };
  networkAvailability: { items: Current[] };
  changes: { items: { availability: Figure }[] };
}
export interface Figure<Window = StockWindow> extends Windows<Window> {
  eventId: string | null;
  acceptedAt: string;
  retired: boolean;
}
export interface Current extends Figure<DetailedWindow> {
  eventTime: string | null;
}
export interface DetailedWindow extends StockWindow {
  availableQuantity: number;
  fulfillmentAllowed: boolean;
  supplyQuantity: number | null;
  demandQuantity: number | null;
  reservedQuantity: number | null;
  consumedSafetyQuantity: number | null;
}
