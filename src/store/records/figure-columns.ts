/**
 * A row of `availability` keeps the steps that domain/figure.ts gave for its record, so SQL
 * only looks a figure up. A row that an earlier release wrote has none, and that file is asked.
 */
import { type FigureStep, figureAt } from "../../domain/figure.js";
import type { FigureFilter } from "../../domain/filter.js";
import type { Rank } from "../../domain/freshness.js";
import type { Standing } from "../../domain/outcomes.js";
import type { Moment } from "../../domain/timestamp.js";
import { allOf, raw, type Sql, sql, textArray } from "../sql.js";
import { decodeFigures, figuresIn, isRecordText } from "./record-format.js";

/** How a statement names the table, where its columns would be ambiguous. */
type Row = "stored." | "";

/** An earlier release inserts a row with no `logged_quantity`, and sets `previous_rank` in an update. */
export function hasSteps(row: Row = ""): Sql {
  return raw(`(${row}logged_quantity IS NOT NULL AND ${row}previous_rank IS NULL)`);
}

/** Of a row that `hasSteps`. NULL where it is not known. */
export function storedFigure(at: Moment, row: Row = ""): Sql {
  const stored = raw(row);
  return sql`CASE WHEN ${stored}step_quantities IS NULL THEN ${stored}sellable_quantity
    ELSE ${stored}step_quantities[1 + width_bucket((SELECT ${at}::text::timestamp), ${stored}step_times)] END`;
}

/** It lets the rows with no steps pass, for `matchesFigures` to decide. */
export function figureCondition(filter: FigureFilter): Sql {
  return sql`(NOT ${hasSteps()} OR ${matches(storedFigure(filter.at), filter)})`;
}

/** When a row next starts or ceases to match. NULL where it never does, or has no steps. */
export function nextTurnover(filter: FigureFilter): Sql {
  return sql`CASE WHEN step_times IS NOT NULL AND ${hasSteps()} THEN (
    SELECT min(time) FROM unnest(step_times, step_quantities[2:]) AS step (time, quantity)
    WHERE time > (SELECT ${filter.at}::text::timestamp)
      AND ((${matches(sql`quantity`, filter)}) IS TRUE)
        <> ((${matches(storedFigure(filter.at), filter)}) IS TRUE)) END`;
}

function matches(figure: Sql, { known, inStock, maxQuantity }: FigureFilter): Sql {
  const conditions: Sql[] = [];
  if (known !== undefined) conditions.push(sql`(${figure} IS NOT NULL) = ${known}`);
  if (inStock !== undefined) conditions.push(sql`(${figure} > 0) = ${inStock}`);
  // As text, which is how the stored quantities became decimals.
  if (maxQuantity !== undefined) {
    conditions.push(sql`${figure} <= ${String(maxQuantity)}::text::numeric`);
  }
  return allOf(conditions);
}

/** A row's Standing as one value with no tab or line break, for `decodeStanding`. */
export function standingAt(at: Moment, row: Row = ""): Sql {
  const stored = raw(row);
  return sql`concat(${stored}rank, ' ', CASE WHEN ${hasSteps(row)}
    THEN concat(${stored}logged_quantity, ' ', ${storedFigure(at, row)})
    ELSE concat(${stored}sellable_quantity, ' ', ${figuresIn(sql`${stored}record`)}) END)`;
}

export function decodeStanding(text: string, at: Moment): Standing {
  const [rank, logged, figure] = text.split(" ", 3) as [Rank, string, string];
  const loggedQuantity = Number(logged);
  if (!isRecordText(figure)) {
    return { rank, loggedQuantity, figure: figure === "" ? null : Number(figure) };
  }
  return { rank, loggedQuantity, figure: figureAt(decodeFigures({ key: "", record: figure }), at) };
}

/**
 * For `unnest`: `step_times` and `step_quantities` as text, since it would flatten an array of arrays.
 * Both are NULL for the usual record, whose figure is always its `sellable_quantity`.
 */
export function stepArrays(rows: { steps: FigureStep[]; sellableQuantity: number }[]): Sql {
  const stored = rows.map(({ steps, sellableQuantity }) =>
    steps.length === 1 && steps[0]?.quantity === sellableQuantity ? null : steps,
  );
  const times = stored.map((steps) => steps && `{${steps.slice(1).map(({ from }) => from)}}`);
  const quantities = stored.map(
    (steps) => steps && `{${steps.map(({ quantity }) => quantity ?? "NULL")}}`,
  );
  return sql`${textArray(times)}, ${textArray(quantities)}`;
}
