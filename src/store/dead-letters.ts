import { hash } from "node:crypto";
import type { Timestamp } from "../availability/timestamp.js";
import { printable } from "../errors.js";
import type { Database, Transaction } from "./database.js";
import type { DeadLetter } from "./generated/client.js";
import { lines } from "./sql.js";

export type { DeadLetter };

export interface NewDeadLetter {
  origin: string;
  reason: string;
  body: Uint8Array;
  /** Letters with one identity are stored once. By default it is the origin and the body. */
  identity?: string;
}

export interface DeadLetterQuery {
  after?: bigint;
  newestFirst: boolean;
  limit: number;
}

const PRUNE_STEP = 1_000;

/** A storage format. */
function fingerprintOf(identity: string): string {
  return hash("sha256", identity, "base64url");
}

export async function insertDeadLetters(
  transaction: Transaction,
  letters: NewDeadLetter[],
  receivedAt: Timestamp,
): Promise<void> {
  const fingerprints = letters.map(({ origin, body, identity }) =>
    fingerprintOf(identity ?? `${origin}\n${hash("sha256", body)}`),
  );
  // Prisma's createMany takes seconds to plan 10,000 rows, and would hold up the whole process.
  await transaction.$executeRaw`
    INSERT INTO dead_letter (fingerprint, origin, reason, body, received_at)
    SELECT fingerprint, origin, reason, decode(coalesce(body, ''), 'base64'), ${new Date(receivedAt)}
    FROM unnest(
      ${lines(fingerprints)},
      ${lines(letters.map(({ origin }) => printable(origin)))},
      ${lines(letters.map(({ reason }) => printable(reason)))},
      ${lines(letters.map(({ body }) => Buffer.from(body).toString("base64")))}
    ) AS new (fingerprint, origin, reason, body)
    ON CONFLICT (fingerprint) DO NOTHING`;
}

export function listDeadLetters(database: Database, query: DeadLetterQuery): Promise<DeadLetter[]> {
  const { after, newestFirst, limit } = query;
  return database.use((prisma) =>
    prisma.deadLetter.findMany({
      where: { id: newestFirst ? { lt: after } : { gt: after } },
      orderBy: { id: newestFirst ? "desc" : "asc" },
      take: limit,
    }),
  );
}

export function findDeadLetters(database: Database, ids: bigint[]): Promise<DeadLetter[]> {
  return database.use((prisma) => prisma.deadLetter.findMany({ where: { id: { in: ids } } }));
}

export function countDeadLetters(database: Database): Promise<number> {
  return database.use((prisma) => prisma.deadLetter.count());
}

export async function deleteDeadLetters(database: Database, ids: bigint[]): Promise<number> {
  const where = { id: { in: ids } };
  return (await database.use((prisma) => prisma.deadLetter.deleteMany({ where }))).count;
}

/** Removes the letter that was stored under an identity, if there is one. */
export async function withdrawDeadLetter(database: Database, identity: string): Promise<void> {
  const where = { fingerprint: fingerprintOf(identity) };
  await database.use((prisma) => prisma.deadLetter.deleteMany({ where }));
}

/** Removes up to one step of the letters received before `cutoff`. Returns whether more may be due. */
export async function pruneDeadLetters(database: Database, cutoff: Date): Promise<boolean> {
  const { count } = await database.use((prisma) =>
    prisma.deadLetter.deleteMany({ where: { receivedAt: { lt: cutoff } }, limit: PRUNE_STEP }),
  );
  return count === PRUNE_STEP;
}
