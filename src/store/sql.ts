import { Prisma } from "./generated/client.js";

export type Sql = Prisma.Sql;
export const { sql, raw, join } = Prisma;

/** The database's clock, which all replicas share, as the `timestamp` columns hold it. */
export const NOW = sql`(clock_timestamp() AT TIME ZONE 'UTC')`;

export function allOf(conditions: Sql[]): Sql {
  return conditions.length > 0 ? join(conditions, " AND ") : sql`true`;
}
