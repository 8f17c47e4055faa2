import type { Timestamp } from "./timestamp.js";

/** What is available from `fromTs` until just before `toTs`. A total, never an increment. */
export interface Window {
  fromTs: Timestamp | null;
  toTs: Timestamp | null;
  availableQuantity: number;
  fulfillmentAllowed: boolean;
  thresholdLevel: number | null;
  supplyQuantity: number | null;
  demandQuantity: number | null;
  reservedQuantity: number | null;
  consumedSafetyQuantity: number | null;
  shortageQuantity: number | null;
  demandShortage: number | null;
  reservationShortage: number | null;
  safetyShortage: number | null;
}

export interface Windows<W = Window> {
  currentAvailability: W;
  futureAvailability: W[];
}

export function sellableIn({ fulfillmentAllowed, availableQuantity }: Window): number {
  return fulfillmentAllowed ? Math.max(0, availableQuantity) : 0;
}

/** What ranks an update. It knows nothing of the clock: figure.ts does. */
export function publishedQuantity({ currentAvailability }: Windows): number {
  return sellableIn(currentAvailability);
}
