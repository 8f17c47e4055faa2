import { LIMITS } from "../base/limits.js";

export const SCOPES = ["NODE", "NETWORK"] as const;
export type Scope = (typeof SCOPES)[number];

/** The parts of a key that may be unset, which is the empty string. */
export const QUALIFIERS = [
  "unitOfMeasure",
  "productClass",
  "segmentType",
  "segment",
  "tenantId",
] as const;
export type Qualifier = (typeof QUALIFIERS)[number];

/** What makes one record distinct from another. */
export interface Key extends Record<Qualifier, string> {
  scope: Scope;
  productId: string;
  /** A ship node or a distribution group, as the scope says. */
  location: string;
  deliveryMethod: string;
}

/** The order of an encoded key's parts, and so of pages. A storage format. */
export const KEY_PARTS = [
  "scope",
  "productId",
  "location",
  "deliveryMethod",
  ...QUALIFIERS,
] as const;

/** Sorts below every character that an id may hold, so encoded keys sort part by part. */
export const KEY_SEPARATOR = "\x1f";

export function encodeKey(key: Key): string {
  return KEY_PARTS.map((part) => key[part]).join(KEY_SEPARATOR);
}

/** PostgreSQL's order for keys. JavaScript's own differs beyond U+FFFF. */
export function byBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Part by part, which is several times quicker than `split`. */
export function decodeKey(encoded: string): Key {
  let start = 0;
  const next = (): string => {
    const end = encoded.indexOf(KEY_SEPARATOR, start);
    const part = encoded.slice(start, end);
    start = end + 1;
    return part;
  };
  return {
    scope: next() as Scope,
    productId: next(),
    location: next(),
    deliveryMethod: next(),
    unitOfMeasure: next(),
    productClass: next(),
    segmentType: next(),
    segment: next(),
    tenantId: encoded.slice(start),
  };
}

/** A record's public id, which is also the cursor of a page that ends on it. */
export function availabilityId(encodedKey: string): string {
  return Buffer.from(encodedKey).toString("base64url");
}

/** The encoded key behind an id, or null where the text is not an id. */
export function parseAvailabilityId(id: string): string | null {
  const encoded = Buffer.from(id, "base64url").toString();
  const parts = encoded.split(KEY_SEPARATOR);
  const wellFormed = parts.length === KEY_PARTS.length && parts.every((part) => !idProblem(part));
  return wellFormed && availabilityId(encoded) === id ? encoded : null;
}

/** In Unicode's composed form, so that ids which look alike are one id. */
export function normaliseId(text: string): string {
  return text.trim().normalize();
}

export function normaliseDeliveryMethod(text: string): string {
  // Upper case can decompose a letter.
  return normaliseId(normaliseId(text).toUpperCase());
}

const UNSTORABLE = /[\p{Cc}\p{Surrogate}]/u;

/** What an id must be, where this one cannot be stored. */
export function idProblem(id: string): string | null {
  if (Buffer.byteLength(id) > LIMITS.idBytes) return `at most ${LIMITS.idBytes} bytes long`;
  return UNSTORABLE.test(id) ? "text without control characters or lone surrogates" : null;
}
