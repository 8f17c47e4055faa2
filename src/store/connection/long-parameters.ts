/**
 * Prisma writes a raw statement's parameters as JSON and parses them again, which for a batch of
 * records is an eighth of the time that it takes to ingest. So Prisma is given a ticket in place of
 * each long text, and its driver adapter exchanges the ticket for the text.
 */
import { randomUUID } from "node:crypto";
import { PrismaPg } from "@prisma/adapter-pg";
import type { Prisma } from "../generated/client.js";

/** A shorter text costs no more than its ticket. */
const LONG_TEXT = 256;

const textOfTicket = new Map<unknown, string>();

/** `$queryRaw`, in a transaction of a client that has the adapter below. */
export async function queryWithLongText<Rows>(
  transaction: Prisma.TransactionClient,
  statement: Prisma.Sql,
): Promise<Rows> {
  const values = statement.values.map((value) => {
    if (typeof value !== "string" || value.length < LONG_TEXT) return value;
    const ticket = randomUUID();
    textOfTicket.set(ticket, value);
    return ticket;
  });
  try {
    return await transaction.$queryRawUnsafe<Rows>(statement.text, ...values);
  } finally {
    for (const value of values) textOfTicket.delete(value);
  }
}

export class LongTextAdapter extends PrismaPg {
  override async connect(): ReturnType<PrismaPg["connect"]> {
    const adapter = await super.connect();
    const startTransaction = adapter.startTransaction.bind(adapter);
    adapter.startTransaction = async (isolationLevel) => {
      const transaction = await startTransaction(isolationLevel);
      const queryRaw = transaction.queryRaw.bind(transaction);
      transaction.queryRaw = (query) =>
        queryRaw({ ...query, args: query.args.map((arg) => textOfTicket.get(arg) ?? arg) });
      return transaction;
    };
    return adapter;
  }
}
