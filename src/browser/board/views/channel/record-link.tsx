import type { JSX } from "preact";
import { linkTo } from "../../address.js";
import { describeQualifiers, formatQuantity, locationOf } from "../../format.js";
import type { RecordFigure } from "../../queries/channel-operations.js";

/** Names a record of a known product, and leads to its cell in Products. */
export function RecordLink({ record }: { record: RecordFigure }): JSX.Element {
  const scope = record.shipNode === null ? "network" : "node";
  return (
    <span>
      <a href={linkTo({ search: record.productId, cell: record })}>{locationOf(record)}</a>
      <small>
        {[scope, record.deliveryMethod, describeQualifiers(record)].filter(Boolean).join(" · ")}
      </small>
    </span>
  );
}

export function describeFigure({ retired, known, sellableQuantity }: RecordFigure): string {
  if (retired) return "retired";
  return known ? `${formatQuantity(sellableQuantity)} sellable` : "no figure";
}
