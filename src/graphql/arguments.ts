import type { Allowed, ChangeFilter, Filter, RecordFilter } from "../availability/filter.js";
import {
  idProblem,
  normaliseDeliveryMethod,
  normaliseId,
  QUALIFIERS,
} from "../availability/key.js";
import { type Moment, type Timestamp, toSortable } from "../availability/timestamp.js";
import { quote, ServiceError } from "../errors.js";
import { checkLimit, LIMITS } from "../limits.js";
import type {
  AvailabilityArgs,
  ChangeFilterArgs,
  ChangesArgs,
  KeyFilterArgs,
} from "./types/args.js";

const NONE: ReadonlySet<string> = new Set();

/** Turns arguments into a filter, normalised as the ids of events are. */
export function readFilter(args: KeyFilterArgs): Filter {
  const { scope, filter: stock } = args;
  const nodes = readIds("shipNodes", args.shipNodes);
  const groups = readIds("distributionGroupIds", args.distributionGroupIds);
  const filter: Filter = {
    productIds: readIds("productIds", args.productIds),
    // A list for one scope alone leaves out the other.
    locations: {
      NODE: scope === "NETWORK" ? NONE : (nodes ?? (groups && NONE)),
      NETWORK: scope === "NODE" ? NONE : (groups ?? (nodes && NONE)),
    },
    deliveryMethods: readIds("deliveryMethods", stock?.deliveryMethods, normaliseDeliveryMethod),
  };
  for (const part of QUALIFIERS) {
    const value = stock?.[part];
    if (typeof value === "string") filter[part] = readId(part, value);
  }
  return filter;
}

export function readRecordFilter(args: AvailabilityArgs, at: Moment): RecordFilter {
  const known = args.known ?? undefined;
  const inStock = args.inStock ?? undefined;
  const maxQuantity = args.maxQuantity ?? undefined;
  const byFigure = (known ?? inStock ?? maxQuantity) !== undefined;
  return {
    ...readFilter(args),
    figure: byFigure ? { at, known, inStock, maxQuantity } : undefined,
    computedBefore: args.computedBefore ?? undefined,
  };
}

export function readChangeFilter(args: ChangeFilterArgs): ChangeFilter {
  const transitions = args.transitions
    ? new Set(readList("transitions", args.transitions))
    : undefined;
  return { ...readFilter(args), transitions, quantityChanged: args.quantityChanged ?? undefined };
}

export function readPeriod({ since, until }: ChangesArgs): {
  since?: Timestamp;
  until?: Timestamp;
} {
  if (since && until && toSortable(until) < toSortable(since)) {
    throw new ServiceError("BAD_USER_INPUT", `until is ${until}, which is before since, ${since}.`);
  }
  return { since: since ?? undefined, until: until ?? undefined };
}

export function readFirst(first: number): number {
  if (first < 1)
    throw new ServiceError("BAD_USER_INPUT", `first must be 1 or more, but is ${first}.`);
  checkLimit("first", first, LIMITS.pageItems);
  return first;
}

export function readList<Item>(name: string, list: Item[]): Item[] {
  checkLimit(`items in ${name}`, list.length, LIMITS.listItems);
  return list;
}

export function readId(name: string, text: string, normalise = normaliseId): string {
  const id = normalise(text);
  const problem = idProblem(id);
  if (!problem) return id;
  throw new ServiceError("BAD_USER_INPUT", `${name} must be ${problem}, but has ${quote(text)}.`);
}

export function badCursor(after: string): never {
  throw new ServiceError("BAD_USER_INPUT", `${quote(after)} is not a cursor of this list.`);
}

function readIds(name: string, ids: string[] | null | undefined, normalise = normaliseId): Allowed {
  return ids ? new Set(readList(name, ids).map((id) => readId(name, id, normalise))) : undefined;
}
