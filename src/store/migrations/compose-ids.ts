/** Moves what an earlier release stored under ids that are not in NFC to the composed ids. */
import { figureSteps } from "../../domain/figure.js";
import type { Rank } from "../../domain/freshness.js";
import { decodeKey, idProblem, KEY_SEPARATOR } from "../../domain/key.js";
import { type Candidate, decide, type Standing, winners } from "../../domain/outcomes.js";
import { type Timestamp, timestampAt, toSortable } from "../../domain/timestamp.js";
import type { Transaction } from "../connection/database.js";
import { queryWithTickets } from "../connection/long-parameters.js";
import { appendChanges } from "../log/append-changes.js";
import { decodeStanding, standingAt } from "../records/figure-columns.js";
import { decodeRecord, type RecordRow, windowsIn } from "../records/record-format.js";
import { upsertRecords } from "../records/upsert-records.js";
import { raw, sql, textArray } from "../sql.js";
import type { DataMigration } from "./data-migration.js";

interface LoggedKey {
  key: string;
  position: bigint;
}

const ROWS_EXAMINED = 10_000;
/** A record can be 1 MiB. */
const RECORDS_MOVED = 100;
const NOT_ASCII = raw(String.raw`key ~ '[^\x01-\x7f]'`);

export function composeRecordIds(now: () => number): DataMigration {
  return {
    name: "compose-record-ids",
    async step(transaction, after) {
      const rows = await transaction.$queryRaw<{ key: string }[]>`
        WITH examined AS (
          SELECT key FROM availability WHERE key > ${after} ORDER BY key LIMIT ${ROWS_EXAMINED})
        SELECT key FROM examined WHERE ${NOT_ASCII} OR key = (SELECT max(key) FROM examined)
        ORDER BY key`;
      const { due, last } = firstDecomposed(rows);
      await moveRecords(transaction, due, timestampAt(now()));
      return last?.key ?? null;
    },
  };
}

/** It never ends: a replica of an earlier release may still be writing, and the log shows what. */
export function composeLoggedIds(now: () => number): DataMigration {
  return {
    name: "compose-logged-ids",
    async step(transaction, after) {
      const rows = await transaction.$queryRaw<LoggedKey[]>`
        WITH examined AS (
          SELECT key, position FROM change WHERE position > ${BigInt(after)}
          ORDER BY position LIMIT ${ROWS_EXAMINED})
        SELECT * FROM examined WHERE ${NOT_ASCII} OR position = (SELECT max(position) FROM examined)
        ORDER BY position`;
      const { due, last } = firstDecomposed(rows);
      if (due.length > 0) await composeChanges(transaction, due);
      await moveRecords(transaction, due, timestampAt(now()));
      return String(last?.position ?? after);
    },
  };
}

/** So that a record's history is found under its id. */
async function composeChanges(transaction: Transaction, changes: LoggedKey[]): Promise<void> {
  const positions = changes.map(({ position }) => position);
  const keys = changes.map(({ key }) => key.normalize());
  const productIds = keys.map((key) => decodeKey(key).productId);
  await transaction.$executeRaw`
    UPDATE change SET key = (${keys}::text[])[array_position(${positions}::bigint[], position)],
      product_id = (${productIds}::text[])[array_position(${positions}::bigint[], position)]
    WHERE position = ANY(${positions}::bigint[])`;
}

/** As many as one step moves, and the last row that this deals with. */
function firstDecomposed<Row extends { key: string }>(rows: Row[]): { due: Row[]; last?: Row } {
  const due = rows.filter(({ key }) => isDecomposed(key)).slice(0, RECORDS_MOVED);
  return { due, last: (due.length === RECORDS_MOVED ? due : rows).at(-1) };
}

/** A few letters grow when they are composed, and an id that would pass its limit stays as it is. */
function isDecomposed(key: string): boolean {
  const composed = key.normalize();
  return composed !== key && !composed.split(KEY_SEPARATOR).some(idProblem);
}

/**
 * Of each record and its twins, the freshest stays. It is logged even where it was the composed one,
 * since the log's last word on that id may be a twin's.
 */
async function moveRecords(
  transaction: Transaction,
  rows: { key: string }[],
  now: Timestamp,
): Promise<void> {
  const moment = toSortable(now);
  type Removed = RecordRow & { rank: Rank; standing: string };
  const remove = (keys: string[]): Promise<Removed[]> =>
    queryWithTickets(
      transaction,
      sql`DELETE FROM availability WHERE key = ANY(${textArray(keys)})
        RETURNING key, record, rank, ${standingAt(moment)} AS standing`,
    );
  const moved = rows.length > 0 ? await remove(rows.map(({ key }) => key)) : [];
  if (moved.length === 0) return;
  const all = [...(await remove(moved.map(({ key }) => key.normalize()))), ...moved];

  const kept = winners(all.map(toComposedCandidate));
  const before = new Map<string, Standing>();
  for (const { key, standing } of all.toReversed())
    before.set(key.normalize(), decodeStanding(standing, moment));
  // An event for the composed id may have come meanwhile.
  const { standings } = await upsertRecords(transaction, kept, new Set(), now);
  const changes = decide(kept, standings, moment)
    .filter(({ verdict }) => verdict === "ACCEPTED")
    .map((decision) => ({
      ...decision,
      previous: decision.previous ?? before.get(decision.candidate.encodedKey) ?? null,
    }));
  if (changes.length > 0) await appendChanges(transaction, changes, now);
}

function toComposedCandidate({ key, record, rank }: RecordRow & { rank: Rank }): Candidate {
  const update = decodeRecord({ key: key.normalize(), record });
  const { encodedKey } = update;
  return {
    update,
    encodedKey,
    rank,
    encodedWindows: windowsIn(record),
    steps: figureSteps(update),
  };
}
