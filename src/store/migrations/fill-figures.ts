import { MiB } from "../../base/limits.js";
import { figureSteps } from "../../domain/figure.js";
import { publishedQuantity } from "../../domain/window.js";
import { queryWithTickets } from "../connection/long-parameters.js";
import { hasSteps, stepArrays } from "../records/figure-columns.js";
import { decodeFigures, figuresIn, type RecordRow } from "../records/record-format.js";
import { BY_KEY } from "../records/select-records.js";
import { sql, textArray, withinBytes } from "../sql.js";
import type { DataMigration } from "./data-migration.js";

const STEP = { rows: 1_000, bytes: MiB };

/** Gives steps to the records that an earlier release wrote. Reads are right without, but slower. */
export const FILL_FIGURES: DataMigration = {
  name: "fill-figures",
  async step(transaction, after) {
    // A row that is locked is being written, and waiting for it could deadlock.
    const next = sql`
      SELECT key, ${figuresIn(sql`record`)} AS record FROM availability WHERE key > ${after}
      ORDER BY key LIMIT ${STEP.rows} FOR UPDATE SKIP LOCKED`;
    const rows = await queryWithTickets<RecordRow[]>(
      transaction,
      withinBytes(next, BY_KEY, STEP.bytes),
    );
    const figures = rows.map(decodeFigures).map((record) => ({
      steps: figureSteps(record),
      sellableQuantity: publishedQuantity(record),
    }));
    // Unlike a join, a conflict finds each row by its index whenever the statement was planned.
    const fill = sql`
      INSERT INTO availability AS stored
        (key, location, rank, sellable_quantity, record, step_times, step_quantities)
      SELECT key, '', '', 0, '', times::timestamp[], quantities::numeric[]
      FROM unnest(${textArray(rows.map(({ key }) => key))}, ${stepArrays(figures)})
        AS filled (key, times, quantities)
      ON CONFLICT (key) DO UPDATE SET previous_rank = NULL, logged_quantity = stored.sellable_quantity,
        step_times = excluded.step_times, step_quantities = excluded.step_quantities
      WHERE NOT ${hasSteps("stored.")}`;
    await queryWithTickets(transaction, fill);
    return rows.at(-1)?.key ?? null;
  },
};
