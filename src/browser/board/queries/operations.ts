/** What the board asks of the API about stock, each with the type of its answer. */

import type { Timestamp } from "../../../domain/timestamp.js";

export interface Page<Item> {
  items: Item[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}
export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";

export const PRODUCTS = `query Products($contains: String, $first: Int!, $after: String) {
  productIds(contains: $contains, first: $first, after: $after) { items ${PAGE_INFO} }
}`;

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

const RECORD = `id ${KEY_FIELDS.join(" ")} computeTs retired
  currentAvailability { fromTs toTs sellableQuantity }
  futureAvailability { fromTs toTs sellableQuantity }`;
export interface Availability extends RecordKey, Windows {
  id: string;
  retired: boolean;
}

export const STOCK = `subscription Stock(
  $productIds: [String!], $nodes: [String!], $groups: [String!]
) {
  availabilityChanged(
    productIds: $productIds, shipNodes: $nodes, distributionGroupIds: $groups, snapshot: true
  ) {
    cursor availability { ${RECORD} }
  }
}`;
export interface Stock {
  availabilityChanged: { cursor: string | null; availability: Availability };
}

export const CHANGED_PRODUCTS = `subscription ChangedProducts(
  $productIds: [String!], $nodes: [String!], $groups: [String!], $filter: StockFilter
  $transitions: [Transition!]
) {
  availabilityChanged(
    productIds: $productIds, shipNodes: $nodes, distributionGroupIds: $groups, filter: $filter
    transitions: $transitions
  ) {
    availability { productId }
  }
}`;
export interface ChangedProducts {
  availabilityChanged: { availability: { productId: string } };
}

export const STORE_RECORDS = `query StoreRecords(
  $store: String!, $productIds: [String!], $filter: StockFilter, $inStock: Boolean
  $maxQuantity: Float, $computedBefore: Timestamp, $first: Int!, $after: String
) {
  nodeAvailability(
    shipNodes: [$store], productIds: $productIds, filter: $filter, inStock: $inStock
    maxQuantity: $maxQuantity, computedBefore: $computedBefore, first: $first, after: $after
  ) {
    items { ${RECORD} } ${PAGE_INFO}
  }
}`;

/** The API lists no stores, so the board suggests those of the first records. */
export const SAMPLE = `query Sample {
  nodeAvailability(first: 1000) { items { shipNode deliveryMethod } }
}`;
export interface Sample {
  nodeAvailability: { items: { shipNode: string; deliveryMethod: string }[] };
}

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
fragment Figure on Availability { sellableQuantity known computeTs eventId acceptedAt retired }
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
export interface Figure {
  sellableQuantity: number;
  known: boolean;
  computeTs: Timestamp;
  eventId: string | null;
  acceptedAt: string;
  retired: boolean;
}
export interface Current extends Figure, Windows<DetailedWindow> {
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
