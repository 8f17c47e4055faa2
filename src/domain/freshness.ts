/**
 * The freshness rule: of all the updates for one record, the one with the highest rank holds.
 *
 * A later computeTs ranks higher. At an equal computeTs the lower sellable quantity does, because
 * overselling is the worse mistake. A digest of the windows settles what is left, so the winner
 * never depends on the order of arrival. An event's `time` plays no part.
 */
import { hash } from "node:crypto";
import {
  fromSortable,
  microsecondBefore,
  SORTABLE_LENGTH,
  type Timestamp,
  toSortable,
} from "./timestamp.js";

/** ASCII that sorts alike here and in PostgreSQL. A storage format. */
export type Rank = string & { readonly brand: "Rank" };

export type Verdict = "ACCEPTED" | "STALE" | "DUPLICATE";

export function judge(incoming: Rank, stored: Rank | null): Verdict {
  if (stored === null || incoming > stored) return "ACCEPTED";
  return incoming === stored ? "DUPLICATE" : "STALE";
}

export function rankOf(computeTs: Timestamp, sellable: number, encodedWindows: string): Rank {
  const digest = hash("sha256", encodedWindows, "base64url").slice(0, 22);
  return `${toSortable(computeTs)}${descending(sellable)}${digest}` as Rank;
}

/** Stands in a retirement's rank for the digest, and sorts above every digest. A storage format. */
export const RETIREMENT_SUFFIX = "~";

/** Above every event computed before the moment, and below every other. */
export function retirementRank(computedBefore: Timestamp): Rank {
  const computeTs = toSortable(microsecondBefore(computedBefore));
  return `${computeTs}${descending(0)}${RETIREMENT_SUFFIX}` as Rank;
}

export function isRetirement(rank: Rank): boolean {
  return rank.endsWith(RETIREMENT_SUFFIX);
}

export function computeTsOf(rank: Rank): Timestamp {
  return fromSortable(rank.slice(0, SORTABLE_LENGTH));
}

const double = Buffer.alloc(8);

/** Doubles from zero up sort as their bytes do, so the inverted bytes sort the other way. */
function descending(quantity: number): string {
  double.writeDoubleBE(quantity);
  double.writeInt32BE(~double.readInt32BE(0), 0);
  double.writeInt32BE(~double.readInt32BE(4), 4);
  return double.toString("hex");
}
