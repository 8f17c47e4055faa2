import { ALWAYS } from "../figure.js";
import { decodeKey, KEY_SEPARATOR, QUALIFIERS } from "../key.js";
import type { Moment } from "../timestamp.js";

const MIXED_FIELDS = ["tenantId", "unitOfMeasure", "productClass"] as const;
export type MixedField = (typeof MIXED_FIELDS)[number];

/** Records of one tenant, unit and class. */
interface Kind {
  encodedKey: string;
  /** How its keys end. Comparing that spares decoding them. */
  suffix?: string;
  /** When the last of their figures ends. */
  until: Moment;
}

/** The two kinds of record whose figures last longest. A sum is mixed for as long as both do. */
export class Kinds {
  private readonly longest: Kind[] = [];

  get isEmpty(): boolean {
    return this.longest.length === 0;
  }

  add(encodedKey: string, until: Moment): void {
    const { longest } = this;
    const kind = longest.find((each) => encodedKey.endsWith(suffixOf(each)));
    if (kind && until <= kind.until) return;
    if (kind) kind.until = until;
    else longest.push({ encodedKey, until });
    if (longest.length > 1) longest.sort((a, b) => (a.until > b.until ? -1 : 1)).splice(2);
  }

  mixture(now: Moment): { mixedField: MixedField | null; mixedUntil: Moment } {
    const [first, second] = this.longest;
    if (!first || !second || second.until <= now) return { mixedField: null, mixedUntil: ALWAYS };
    const [a, b] = [decodeKey(first.encodedKey), decodeKey(second.encodedKey)];
    const mixedField = MIXED_FIELDS.find((name) => a[name] !== b[name]) ?? null;
    return { mixedField, mixedUntil: second.until };
  }
}

function suffixOf(kind: Kind): string {
  if (kind.suffix === undefined) {
    const key = decodeKey(kind.encodedKey);
    kind.suffix = QUALIFIERS.map((name) => KEY_SEPARATOR + key[name]).join("");
  }
  return kind.suffix;
}
