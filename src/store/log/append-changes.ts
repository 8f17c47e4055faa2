import { type LogSegment, transitionOf } from "../../domain/change.js";
import { newCommitToken } from "../../domain/cursor.js";
import type { Decision } from "../../domain/outcomes.js";
import type { Timestamp } from "../../domain/timestamp.js";
import type { Transaction } from "../connection/database.js";
import { queryWithTickets } from "../connection/long-parameters.js";
import { encodeRecord } from "../records/record-format.js";
import { NOW, sql, textArray } from "../sql.js";

/**
 * Appends accepted updates to the log. The head row stays locked until the commit, which makes
 * positions gapless and in commit order. Writers take turns from here on, so this comes last.
 */
export async function appendChanges(
  transaction: Transaction,
  accepted: Decision[],
  acceptedAt: Timestamp,
): Promise<LogSegment> {
  const token = newCommitToken();
  const changes = accepted.map((decision) => {
    const { update, encodedKey } = decision.candidate;
    return {
      cursor: { position: 0, token },
      record: { ...update, encodedKey, acceptedAt, retired: update.retired ?? false },
      figure: decision.figure,
      previousSellableQuantity: decision.previous?.loggedQuantity ?? null,
      transition: transitionOf(decision),
    };
  });

  const statement = sql`
    WITH old_head AS (
      UPDATE log_bound
      SET position = position + ${changes.length}, previous_token = token, token = ${token}
      WHERE name = 'head'
      RETURNING position - ${changes.length} AS position, previous_token AS token, ${NOW} AS now
    ), appended AS (
      INSERT INTO change (position, token, committed_at,
        key, product_id, record, sellable_quantity, known, previous_sellable_quantity, transition)
      SELECT old_head.position + ordinal, ${token}, now,
        key, product_id, record, coalesce(figure, 0), figure IS NOT NULL, previous, transition
      FROM old_head, unnest(
        ${textArray(changes.map((change) => change.record.encodedKey))},
        ${textArray(changes.map((change) => change.record.key.productId))},
        ${textArray(accepted.map(({ candidate }) => encodeRecord(candidate, acceptedAt)))},
        ${textArray(changes.map((change) => change.figure))}::float8[],
        ${textArray(changes.map((change) => change.previousSellableQuantity))}::float8[],
        ${textArray(changes.map((change) => change.transition))}
      ) WITH ORDINALITY AS new (key, product_id, record, figure, previous, transition, ordinal)
    )
    SELECT position, token FROM old_head`;
  type Head = { position: bigint; token: string };
  const [head] = await queryWithTickets<[Head]>(transaction, statement);

  const after = { position: Number(head.position), token: head.token };
  changes.forEach(({ cursor }, index) => {
    cursor.position = after.position + index + 1;
  });
  return { after, changes };
}
