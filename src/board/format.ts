import { type Availability, QUALIFIERS, type Qualifier } from "./api/operations.js";

const QUANTITY = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 15 });
const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
] as const;

export function formatQuantity(quantity: number): string {
  return QUANTITY.format(quantity);
}

export function formatAge(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 1) return "just now";
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? ["s", 1];
  return `${Math.floor(seconds / length)} ${unit} ago`;
}

export function locationOf(record: Availability): string {
  return record.shipNode ?? record.distributionGroupId ?? "";
}

/** Such as "unit EACH · class NEW". */
export function describeQualifiers(record: Availability, shown = qualifiers()): string {
  return shown
    .filter((name) => record[name] !== null)
    .map((name) => `${QUALIFIERS[name]} ${record[name]}`)
    .join(" · ");
}

export function qualifiers(): Qualifier[] {
  return Object.keys(QUALIFIERS) as Qualifier[];
}
