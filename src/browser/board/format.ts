import { QUALIFIERS, type Qualifier, type RecordKey } from "./queries/operations.js";

const QUANTITY = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 15 });
const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
] as const;
const DAY_AND_TIME: Intl.DateTimeFormatOptions = {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
};
const NEAR_MOMENT = new Intl.DateTimeFormat(undefined, DAY_AND_TIME);
const FAR_MOMENT = new Intl.DateTimeFormat(undefined, { ...DAY_AND_TIME, year: "numeric" });
const HALF_YEAR_MS = 183 * 86_400_000;

export function formatQuantity(quantity: number): string {
  return QUANTITY.format(quantity);
}

/** Such as "1 letter" or "1,200 letters". */
export function formatCount(count: number, noun: string): string {
  return `${formatQuantity(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Rounded, in the largest unit that fits twice: "1 d" would be far from 47 hours. */
export function formatDuration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.round(seconds / length)} ${unit}`;
}

export function formatAge(ms: number): string {
  return ms < 1000 ? "just now" : `${formatDuration(ms)} ago`;
}

/** In the viewer's time zone. */
export function formatMoment(ms: number, now: number): string {
  return (Math.abs(ms - now) < HALF_YEAR_MS ? NEAR_MOMENT : FAR_MOMENT).format(ms);
}

export function locationOf(record: RecordKey): string {
  return record.shipNode ?? record.distributionGroupId ?? "";
}

/** Such as "unit EACH · class NEW". */
export function describeQualifiers(record: RecordKey, shown = qualifiers()): string {
  return shown
    .filter((name) => record[name] !== null)
    .map((name) => `${QUALIFIERS[name]} ${record[name]}`)
    .join(" · ");
}

export function qualifiers(): Qualifier[] {
  return Object.keys(QUALIFIERS) as Qualifier[];
}
