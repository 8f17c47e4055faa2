import { quote, ServiceError } from "../../base/errors.js";
import { checkLimit, LIMITS } from "../../base/limits.js";
import {
  type ChangeFilter,
  type Criteria,
  type RecordFilter,
  toFilter,
} from "../../domain/filter.js";
import { normaliseDeliveryMethod, normaliseId, QUALIFIERS } from "../../domain/key.js";
import { type Moment, type Timestamp, toSortable } from "../../domain/timestamp.js";
import { readId, readList } from "../arguments.js";
import type { AvailabilityArgs, ChangeFilterArgs, ChangesArgs } from "./types/args.js";

/** Turns arguments into a filter, normalised as the ids of events are. */
export function readFilter(args: ChangeFilterArgs): ChangeFilter {
  const { filter: stock, transitions } = args;
  const filter: Criteria["filter"] = {
    deliveryMethods: readIds("deliveryMethods", stock?.deliveryMethods, normaliseDeliveryMethod),
  };
  for (const part of QUALIFIERS) {
    const value = stock?.[part];
    if (typeof value === "string") filter[part] = readId(part, value);
  }
  return toFilter({
    productIds: readIds("productIds", args.productIds),
    shipNodes: readIds("shipNodes", args.shipNodes),
    distributionGroupIds: readIds("distributionGroupIds", args.distributionGroupIds),
    scope: args.scope ?? undefined,
    filter,
    transitions: transitions ? readList("transitions", transitions) : undefined,
    quantityChanged: args.quantityChanged ?? undefined,
  });
}

export function readRecordFilter(args: AvailabilityArgs, at: Moment): RecordFilter {
  const known = args.known ?? undefined;
  const inStock = args.inStock ?? undefined;
  const maxQuantity = args.maxQuantity ?? undefined;
  const byFigure = (known ?? inStock ?? maxQuantity) !== undefined;
  const words = readWords("productIdContains", args.productIdContains);
  return {
    ...readFilter(args),
    productWords: words.length > 0 ? words : undefined,
    figure: byFigure ? { at, known, inStock, maxQuantity } : undefined,
    computedBefore: args.computedBefore ?? undefined,
  };
}

export function readWords(name: string, text: string | null | undefined): string[] {
  if (!text) return [];
  const words = [...new Set(text.split(/\s+/).filter(Boolean))];
  checkLimit(`words in ${name}`, words.length, LIMITS.searchWords);
  checkLimit(`characters in ${name}`, words.join("").length, LIMITS.searchCharacters);
  return words.map((word) => readId(name, word));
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

/** Unlike the ids of a key, it is kept as it was spelled. */
export function readEventId(text: string): string {
  return readId("eventId", text, (id) => id.trim());
}

export function readFirst(first: number): number {
  if (first < 1)
    throw new ServiceError("BAD_USER_INPUT", `first must be 1 or more, but is ${first}.`);
  checkLimit("first", first, LIMITS.pageItems);
  return first;
}

export function badCursor(after: string): never {
  throw new ServiceError("BAD_USER_INPUT", `${quote(after)} is not a cursor of this list.`);
}

function readIds(
  name: string,
  ids: string[] | null | undefined,
  normalise = normaliseId,
): string[] | undefined {
  return ids ? readList(name, ids).map((id) => readId(name, id, normalise)) : undefined;
}
