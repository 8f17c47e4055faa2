import { ServiceError } from "../../base/errors.js";
import type { Timestamp } from "../../domain/timestamp.js";
import { type Sql, sql } from "../sql.js";

/**
 * The position of the last change committed before `time`, by a binary search over positions, in a
 * statement that has the log's `head` and `floor`. It needs no index on the time.
 *
 * A commit reads the clock while it holds the head, so times rise with positions unless the clock
 * is set back. A time then occurs twice, and this finds one of the two places. It probes the same
 * positions however long the log is, so a later time never gives an earlier place, and periods
 * that meet at one time share out the log with no change lost or repeated.
 */
export function positionBefore(time: Timestamp): Sql {
  return sql`(
    WITH RECURSIVE search (found, stride) AS (
      SELECT 0::bigint, 1::bigint << 50
      UNION ALL
      SELECT CASE
        WHEN found + stride > head THEN found
        WHEN found + stride <= floor
          OR (SELECT committed_at FROM change WHERE position = found + stride) < ${inUtc(time)}
        THEN found + stride ELSE found END, stride / 2
      FROM search WHERE stride > 0
    )
    SELECT max(found) FROM search)`;
}

/** Whether a change committed at or after `time` may have been pruned. */
export function isPruned(time: Timestamp): Sql {
  return sql`(
    SELECT position > 0 AND ${inUtc(time)} <= pruned_until FROM log_bound WHERE name = 'floor')`;
}

export function timeExpired(time: Timestamp): ServiceError {
  return new ServiceError(
    "CURSOR_EXPIRED",
    `The change log no longer reaches back to ${time}: it was pruned. Ask for a later time.`,
  );
}

/** As text, since a Date would drop the microseconds. A `timestamp` ignores the Z. */
function inUtc(time: Timestamp): Sql {
  return sql`${time}::text::timestamp`;
}
