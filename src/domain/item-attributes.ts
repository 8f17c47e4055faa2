/**
 * SIP's snapshot events never carry itemAttributes, so one without them inherits the record's.
 * Such an update has `itemAttributes: undefined`, where null would erase them.
 */
import { MiB } from "../base/limits.js";
import type { Candidate, Decision } from "./outcomes.js";

export interface Inheritance {
  /** The accepted decisions, each with the attributes that its record then has. */
  accepted: Decision[];
  /** The last candidate of each inheriting key whose attributes the batch itself has set. */
  replaced: Candidate[];
}

/** The encoded keys for which some candidate may need the stored attributes. */
export function inheritingKeys(candidates: Candidate[]): Set<string> {
  const keys = new Set<string>();
  for (const { update, encodedKey } of candidates) {
    if (update.itemAttributes === undefined) keys.add(encodedKey);
  }
  return keys;
}

/** Passes attributes from each accepted update to the next, starting from the stored ones. */
export function inheritAttributes(
  decisions: Decision[],
  inheriting: ReadonlySet<string>,
  stored: ReadonlyMap<string, unknown>,
): Inheritance {
  const replaced = new Map<string, Candidate>();
  const inherited = new Set<string>();
  let bytes = 0;
  const accepted = decisions.map((decision, index) => {
    const { encodedKey, update } = decision.candidate;
    if (!inheriting.has(encodedKey)) return decision;
    if (update.itemAttributes !== undefined) {
      replaced.set(encodedKey, decision.candidate);
      return decision;
    }
    const earlier = replaced.get(encodedKey);
    const attributes = earlier ? earlier.update.itemAttributes : stored.get(encodedKey);
    const candidate = withAttributes(decision.candidate, attributes ?? null);
    if (earlier) replaced.set(encodedKey, candidate);
    // The upsert has counted one copy of each stored value.
    if (attributes && (earlier || inherited.has(encodedKey))) {
      bytes += JSON.stringify(attributes).length;
      if (bytes > MAX_INHERITED_BYTES)
        throw new InheritsTooMuch((bytes * decisions.length) / (index + 1));
    }
    inherited.add(encodedKey);
    return { ...decision, candidate };
  });
  return { accepted, replaced: [...replaced.values()] };
}

export function withAttributes(candidate: Candidate, itemAttributes: unknown): Candidate {
  return { ...candidate, update: { ...candidate.update, itemAttributes } };
}

/** What one transaction may take from stored records. The size of its events says nothing of this. */
export const MAX_INHERITED_BYTES = 8 * MiB;

/** A batch would inherit too much, and is to be written in this many parts. */
export class InheritsTooMuch extends Error {
  readonly parts: number;

  constructor(bytes: number) {
    super(`A batch inherits ${bytes} bytes from stored records.`);
    this.parts = Math.ceil(bytes / MAX_INHERITED_BYTES) + 1;
  }
}
