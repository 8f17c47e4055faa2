/** An instant in UTC, as printed: RFC 3339 with 3 decimals, or 6 where they are needed. */
export type Timestamp = string & { readonly brand: "Timestamp" };

/** What a timestamp must be, where some text is not one. */
export interface TimestampProblem {
  expected: string;
}

const PRINTED =
  /^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3])(:[0-5]\d){2}\.\d{3}Z$/;
/** Java leaves out seconds that are zero. */
const WRITTEN =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?(Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?$/i;

export function parseTimestamp(text: string): Timestamp | TimestampProblem {
  // Nearly all timestamps arrive as they are printed, on a day that every month has.
  if (PRINTED.test(text)) return text as Timestamp;

  const match = WRITTEN.exec(text.trim());
  if (!match) return { expected: "an RFC 3339 timestamp such as 2026-06-01T08:00:00Z" };
  const [, date, time, seconds = "00", fraction = "", zone, sign, hours = "0", minutes = "0"] =
    match;
  if (!zone) return { expected: "a timestamp with an offset such as Z or +02:00" };

  const local = new Date(`${date}T${time}:${seconds}Z`);
  // Date rolls 30 February over into March, so see that it kept the day.
  if (local.getUTCDate() !== Number(date?.slice(8))) return { expected: "a real date and time" };

  const offsetMinutes = (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  const utc = new Date(local.getTime() - offsetMinutes * 60_000);
  const year = utc.getUTCFullYear();
  if (year < 1 || year > 9999) return { expected: "in the years 0001 to 9999" };

  return fromSortable(`${utc.toISOString().slice(0, 20)}${fraction.padEnd(6, "0").slice(0, 6)}Z`);
}

export function timestampAt(time: number | Date): Timestamp {
  return new Date(time).toISOString() as Timestamp;
}

export function microsecondBefore(timestamp: Timestamp): Timestamp {
  const sortable = toSortable(timestamp);
  const microseconds = Number(sortable.slice(-4, -1));
  const milliseconds = Date.parse(`${sortable.slice(0, -4)}Z`) - (microseconds === 0 ? 1 : 0);
  const digits = String((microseconds + 999) % 1000).padStart(3, "0");
  return fromSortable(`${timestampAt(milliseconds).slice(0, -1)}${digits}Z`);
}

export const SORTABLE_LENGTH = "2026-06-01T08:00:00.000000Z".length;

/** An instant with 6 decimals always, so that text order is time order. */
export type Moment = string;

export function momentAt(ms: number): Moment {
  return toSortable(timestampAt(ms));
}

export function toSortable(timestamp: Timestamp): Moment {
  return timestamp.length === SORTABLE_LENGTH ? timestamp : `${timestamp.slice(0, -1)}000Z`;
}

export function fromSortable(sortable: Moment): Timestamp {
  return (sortable.endsWith("000Z") ? `${sortable.slice(0, -4)}Z` : sortable) as Timestamp;
}
