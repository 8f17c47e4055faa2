/**
 * A retirement withdraws a record whose figures were computed before some moment. It competes by
 * rank as an event does, so a race between the two ends the same in either order.
 */
import { figureSteps } from "./figure.js";
import { isRetirement, retirementRank } from "./freshness.js";
import { decodeKey } from "./key.js";
import type { Candidate, Decision } from "./outcomes.js";
import { microsecondBefore, type Timestamp } from "./timestamp.js";
import { decodeWindows, RETIRED_WINDOWS } from "./window-format.js";

const WINDOWS = decodeWindows(JSON.parse(RETIRED_WINDOWS));
const STEPS = figureSteps(WINDOWS);

export function retirementsOf(encodedKeys: string[], computedBefore: Timestamp): Candidate[] {
  const computeTs = microsecondBefore(computedBefore);
  const rank = retirementRank(computedBefore);
  return encodedKeys.map((encodedKey) => ({
    encodedKey,
    rank,
    steps: STEPS,
    encodedWindows: RETIRED_WINDOWS,
    update: {
      ...WINDOWS,
      key: decodeKey(encodedKey),
      computeTs,
      eventId: null,
      eventTime: null,
      // Kept, so that a fresh snapshot event inherits the same ones before or after a retirement.
      itemAttributes: undefined,
      retired: true,
    },
  }));
}

/** Whether an update only retires a retired record up to a later moment, which is no change. */
export function onlyRaisesMarker({ candidate, previous }: Decision): boolean {
  return previous !== null && isRetirement(previous.rank) && isRetirement(candidate.rank);
}
