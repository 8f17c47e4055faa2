import { MiB } from "../../base/limits.js";
import type { Filter } from "../../domain/filter.js";
import { inTurns, type WorkKind } from "../../overload/scheduler.js";
import type { Queryable, Readable } from "../connection/lanes.js";
import { type KeyRange, keyPart, oneOf, stockConditions } from "../filter-sql.js";
import { allOf, sql, textArray, withinBytes } from "../sql.js";
import { bytesOfRow, type RecordRow, storedBytes } from "./record-format.js";

/** Works out one result from the records of one subject, without holding them. */
export interface Fold<Result> {
  add(row: RecordRow): void;
  finish(): Result;
}

/** What to read for each of some subjects, such as products, and what to make of it. */
export interface FoldPlan<Subject, Result> {
  filter: Filter;
  rangesOf(subject: Subject): KeyRange[];
  begin(subject: Subject): Fold<Result>;
  kind: WorkKind;
}

interface RangeRow extends RecordRow {
  /** Which of the ranges it is from. */
  index: number;
}

interface RangesRead {
  rows: RangeRow[];
  /** The last row, where the statement stopped short. Its range may have more. */
  cut: RangeRow | undefined;
}

const STATEMENT = { ranges: 8_000, rows: 8_000, bytes: 4 * MiB };

/**
 * The results of the first few subjects, and at least of one. Each is of a single moment of the
 * database, since stock that moves between nodes could otherwise be counted twice.
 */
export async function foldFirst<Subject, Result>(
  database: Readable,
  subjects: Subject[],
  plan: FoldPlan<Subject, Result>,
): Promise<Result[]> {
  const ranges: KeyRange[] = [];
  const subjectOfRange: number[] = [];
  for (let at = 0; at < subjects.length && ranges.length < STATEMENT.ranges; at++) {
    for (const range of plan.rangesOf(subjects[at] as Subject)) {
      ranges.push(range);
      subjectOfRange.push(at);
    }
  }
  const { rows, cut } = await readRanges(database, ranges, plan.filter);
  const whole = cut ? (subjectOfRange[cut.index] as number) : (subjectOfRange.at(-1) ?? 0) + 1;
  if (whole === 0) {
    return [await database.snapshot((snapshot) => foldOne(snapshot, subjects[0] as Subject, plan))];
  }
  const folds = subjects.slice(0, whole).map((subject) => plan.begin(subject));
  await inTurns(plan.kind, rows, bytesOfRow, (row) =>
    folds[subjectOfRange[row.index] as number]?.add(row),
  );
  return folds.map((fold) => fold.finish());
}

/** For a subject with more records than one statement returns. */
async function foldOne<Subject, Result>(
  snapshot: Queryable,
  subject: Subject,
  { filter, rangesOf, begin, kind }: FoldPlan<Subject, Result>,
): Promise<Result> {
  const fold = begin(subject);
  let ranges = rangesOf(subject);
  for (;;) {
    const { rows, cut } = await readRanges(snapshot, ranges, filter);
    await inTurns(kind, rows, bytesOfRow, (row) => fold.add(row));
    if (!cut) return fold.finish();
    const [{ to }, ...later] = ranges.slice(cut.index) as [KeyRange, ...KeyRange[]];
    ranges = [{ from: cut.key, to }, ...later];
  }
}

/** One bounded statement's worth of the matching records in some ranges, retired ones included. */
async function readRanges(
  database: Queryable,
  ranges: KeyRange[],
  filter: Filter,
): Promise<RangesRead> {
  // The ranges already say the scope, and the location unless it is one of several nodes.
  const nodes = filter.locations.NODE?.size ? filter.locations.NODE : undefined;
  const conditions = [...oneOf(keyPart("location"), nodes), ...stockConditions(filter)];
  const matches = sql`
    SELECT ordinal, found.* FROM unnest(
      ${textArray(ranges.map(({ from }) => from))}, ${textArray(ranges.map(({ to }) => to))}
    ) WITH ORDINALITY AS wanted (low, high, ordinal), LATERAL (
      SELECT key, record FROM availability WHERE key > low AND key < high AND ${allOf(conditions)}
      ORDER BY key LIMIT ${STATEMENT.rows}
    ) AS found
    ORDER BY ordinal, key LIMIT ${STATEMENT.rows}`;
  const columns = "ordinal::int - 1 AS index, key, record";
  const rows = await database.query<RangeRow>(
    withinBytes(matches, { columns, column: "record", order: "ordinal, key" }, STATEMENT.bytes),
  );
  const isCut = rows.length === STATEMENT.rows || storedBytes(rows) >= STATEMENT.bytes;
  return { rows, cut: isCut ? rows.at(-1) : undefined };
}
