/** The service's clock, since the viewer's may be wrong. */

let offsetMs = 0;

export function serviceNow(): number {
  return Date.now() + offsetMs;
}

/**
 * Corrects the clock by the Date header of a reply that has just arrived. The header is cut to the
 * second, so it only gives bounds, and a clock that is within them is left alone.
 */
export function correctClock(dateHeader: string, roundTripMs: number): void {
  const earliest = Date.parse(dateHeader);
  const latest = earliest + 1000 + roundTripMs;
  const now = serviceNow();
  if (now < earliest || now > latest) offsetMs += (earliest + latest) / 2 - now;
}
