import type { Change, Transition } from "./change.js";
import { figureAt, type Schedule } from "./figure.js";
import { type Key, QUALIFIERS, type Qualifier, type Scope } from "./key.js";
import { type Moment, type Timestamp, toSortable } from "./timestamp.js";

/** The values that a part of the key may have: undefined allows any, and an empty set none. */
export type Allowed<T = string> = ReadonlySet<T> | undefined;

/** Which records a caller wants. store/filter-sql.ts says the same in SQL. */
export interface Filter extends Partial<Record<Qualifier, string>> {
  productIds?: Allowed;
  locations: Record<Scope, Allowed>;
  deliveryMethods?: Allowed;
}

/** `inStock` and `maxQuantity` match only a known figure, since unknown is not sold out. */
export interface FigureFilter {
  at: Moment;
  known?: boolean;
  inStock?: boolean;
  /** Included. */
  maxQuantity?: number;
}

export interface RecordFilter extends Filter {
  figure?: FigureFilter;
  /** Excluded. */
  computedBefore?: Timestamp;
  /** What the product's id must hold. Only SQL tests it: see store/search-sql.ts. */
  productWords?: string[];
}

export interface ChangeFilter extends Filter {
  transitions?: Allowed<Transition>;
  /** Whether the sellable quantity differs from the one before, as a first update's does. */
  quantityChanged?: boolean;
  eventId?: string;
}

/** A filter as users write it: in arguments, in the config file and on the command line. */
export interface Criteria {
  productIds?: string[];
  shipNodes?: string[];
  distributionGroupIds?: string[];
  scope?: Scope;
  filter?: { deliveryMethods?: string[] } & Partial<Record<Qualifier, string>>;
  transitions?: Transition[];
  quantityChanged?: boolean;
}

const NONE: ReadonlySet<string> = new Set();

/** The ids must already be normalised. */
export function toFilter(criteria: Criteria): ChangeFilter {
  const { scope, transitions, quantityChanged } = criteria;
  const { deliveryMethods, ...qualifiers } = criteria.filter ?? {};
  const [nodes, groups] = [toSet(criteria.shipNodes), toSet(criteria.distributionGroupIds)];
  return {
    productIds: toSet(criteria.productIds),
    // A list for one scope alone leaves out the other.
    locations: {
      NODE: scope === "NETWORK" ? NONE : (nodes ?? (groups && NONE)),
      NETWORK: scope === "NODE" ? NONE : (groups ?? (nodes && NONE)),
    },
    deliveryMethods: toSet(deliveryMethods),
    transitions: toSet(transitions),
    quantityChanged,
    ...qualifiers,
  };
}

function toSet<T>(list: T[] | undefined): Allowed<T> {
  return list && new Set(list);
}

export const EVERYTHING: Filter = { locations: { NODE: undefined, NETWORK: undefined } };

/** Whether a filter asks about more than a record's key. */
export function narrowsFigures({ figure, computedBefore }: RecordFilter): boolean {
  return figure !== undefined || computedBefore !== undefined;
}

/** Whether a filter asks about more of a key than its product and its location. */
export function narrowsStock(filter: Filter): boolean {
  const hasQualifier = QUALIFIERS.some((part) => filter[part] !== undefined);
  return hasQualifier || filter.deliveryMethods !== undefined;
}

export function matchesFigures(
  { figure, computedBefore }: RecordFilter,
  record: Required<Schedule>,
): boolean {
  if (computedBefore && toSortable(record.computeTs) >= toSortable(computedBefore)) return false;
  if (!figure) return true;
  const { at, known, inStock, maxQuantity } = figure;
  const quantity = figureAt(record, at);
  return (
    (known === undefined || known === (quantity !== null)) &&
    (inStock === undefined || (quantity !== null && inStock === quantity > 0)) &&
    (maxQuantity === undefined || (quantity !== null && quantity <= maxQuantity))
  );
}

export function matchesKey(filter: Filter, key: Key): boolean {
  return (
    allows(filter.productIds, key.productId) &&
    allows(filter.locations[key.scope], key.location) &&
    allows(filter.deliveryMethods, key.deliveryMethod) &&
    QUALIFIERS.every((part) => filter[part] === undefined || filter[part] === key[part])
  );
}

export function matchesChange(filter: ChangeFilter, change: Change): boolean {
  const { transitions, quantityChanged } = filter;
  const { transition, previousSellableQuantity, figure, record } = change;
  return (
    allows(transitions, transition) &&
    (filter.eventId === undefined || filter.eventId === record.eventId) &&
    (quantityChanged === undefined ||
      quantityChanged === (previousSellableQuantity !== (figure ?? 0))) &&
    matchesKey(filter, record.key)
  );
}

function allows<T>(allowed: Allowed<T>, value: T | null): boolean {
  return allowed === undefined || (value !== null && allowed.has(value));
}
