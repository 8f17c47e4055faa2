/**
 * Prisma writes a raw statement's parameters as JSON and parses them again, which for a batch of
 * records is an eighth of the time that it takes to ingest. Its debug log then keeps that JSON for
 * the next 100 entries, even while it is off. So Prisma is given a ticket in place of each long
 * parameter, and the DriverAdapter exchanges the ticket for it.
 */
import { randomUUID } from "node:crypto";
import type { Prisma } from "../generated/client.js";

/** In characters, or in items of a list. Anything shorter costs little as it is. */
const LONG = 256;

const parameterOfTicket = new Map<unknown, unknown>();

/** `$queryRaw`, for any statement whose parameters grow with a client's input. */
export async function queryWithTickets<Rows>(
  client: Pick<Prisma.TransactionClient, "$queryRawUnsafe">,
  statement: Prisma.Sql,
): Promise<Rows> {
  const values = statement.values.map((value) => {
    if (!isLong(value)) return value;
    const ticket = randomUUID();
    parameterOfTicket.set(ticket, value);
    return ticket;
  });
  try {
    return await client.$queryRawUnsafe<Rows>(statement.text, ...values);
  } finally {
    for (const value of values) parameterOfTicket.delete(value);
  }
}

/** The parameter that a ticket stands for. Any other stays as it is. */
export function redeemTicket(parameter: unknown): unknown {
  return parameterOfTicket.get(parameter) ?? parameter;
}

/** Text and lists of text only, which `pg` takes with no conversion by Prisma. */
function isLong(value: unknown): boolean {
  const isText =
    typeof value === "string" || (Array.isArray(value) && typeof value[0] === "string");
  return isText && value.length >= LONG;
}
