import { type Timestamp, toSortable } from "./timestamp.js";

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

export function sellableQuantity({ currentAvailability }: Windows): number {
  return sellableIn(currentAvailability);
}

/** The window that covers `time`. SIP's windows may overlap, and then the later one counts. */
export function windowAt(windows: Windows, time: Timestamp): Window | null {
  const at = toSortable(time);
  const start = (window: Window): string => (window.fromTs ? toSortable(window.fromTs) : "");
  let found: Window | null = null;
  for (const window of [windows.currentAvailability, ...windows.futureAvailability]) {
    const covers = start(window) <= at && (!window.toTs || at < toSortable(window.toTs));
    if (covers && (!found || start(window) >= start(found))) found = window;
  }
  return found;
}
