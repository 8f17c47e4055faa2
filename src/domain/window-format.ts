import type { Window, Windows } from "./window.js";

/**
 * Windows as JSON, the current one first, each a list of values without its trailing nulls.
 * Equal windows give equal text. A storage format: a new field goes at the end, past the
 * place of the retirement mark.
 */
export function encodeWindows(windows: Windows): string {
  return JSON.stringify([windows.currentAvailability, ...windows.futureAvailability].map(toValues));
}

export function decodeWindows(windows: unknown[][]): Windows {
  const futureAvailability = windows.length > 1 ? windows.slice(1).map(fromValues) : [];
  return { currentAvailability: fromValues(windows[0] ?? []), futureAvailability };
}

/**
 * One endless window of zero, with a mark after its last field. A release that knows nothing of
 * retirement passes over the mark, and reads an ordinary zero.
 */
export const RETIRED_WINDOWS =
  '[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]]';

export function hasRetirementMark([current]: unknown[][]): boolean {
  return current?.[13] === "retired";
}

function toValues(window: Window): unknown[] {
  const values = [
    window.fromTs,
    window.toTs,
    window.availableQuantity,
    window.fulfillmentAllowed,
    window.thresholdLevel,
    window.supplyQuantity,
    window.demandQuantity,
    window.reservedQuantity,
    window.consumedSafetyQuantity,
    window.shortageQuantity,
    window.demandShortage,
    window.reservationShortage,
    window.safetyShortage,
  ];
  while (values.at(-1) === null) values.pop();
  return values;
}

function fromValues(values: unknown[]): Window {
  return {
    fromTs: values[0],
    toTs: values[1],
    availableQuantity: values[2],
    fulfillmentAllowed: values[3],
    thresholdLevel: values[4] ?? null,
    supplyQuantity: values[5] ?? null,
    demandQuantity: values[6] ?? null,
    reservedQuantity: values[7] ?? null,
    consumedSafetyQuantity: values[8] ?? null,
    shortageQuantity: values[9] ?? null,
    demandShortage: values[10] ?? null,
    reservationShortage: values[11] ?? null,
    safetyShortage: values[12] ?? null,
  } as Window;
}
