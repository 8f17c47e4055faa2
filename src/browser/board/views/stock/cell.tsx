import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { navigate } from "../../address.js";
import { formatQuantity } from "../../format.js";
import { type Availability, KEY_FIELDS, type RecordKey } from "../../queries/operations.js";
import { lastEnd, sellableAt } from "../../windows.js";
import { Age, useNow } from "../age.js";
import { CellButton, type TabStop } from "./cell-button.js";

const FLASH = { duration: 3_000, easing: "ease-in" };
const STILL = matchMedia("(prefers-reduced-motion: reduce)");

interface Props {
  record: Availability;
  chosen: RecordKey | null;
  tabStop: TabStop;
}

/** What is sellable now. Key it by the record's id, so that it flashes only for its own changes. */
export function Cell({ record, chosen, tabStop }: Props): JSX.Element {
  const now = useNow();
  const quantity = sellableAt(record, now);
  const figure = useRef<HTMLElement>(null);
  const shown = useRef(quantity);
  useEffect(() => {
    const moved = (quantity ?? 0) - (shown.current ?? 0);
    shown.current = quantity;
    if (moved === 0 || STILL.matches) return;
    const backgroundColor = moved > 0 ? "var(--wash)" : "var(--warn-wash)";
    figure.current?.parentElement?.animate([{ offset: 0, backgroundColor }], FLASH);
  }, [quantity]);

  const { kind, label, since } = describe(record, quantity, now);
  return (
    <CellButton
      id={record.id}
      class={`cell ${kind}`}
      title={quantity === null ? "No window covers the present: unknown, not zero" : undefined}
      isChosen={KEY_FIELDS.every((field) => chosen?.[field] === record[field])}
      tabStop={tabStop}
      onChoose={() => navigate({ cell: record })}
    >
      <b ref={figure}>{label}</b>
      <Age of={since} />
    </CellButton>
  );
}

/** `since` is when the figure was computed or, once it has expired, when it did. */
function describe(
  record: Availability,
  quantity: number | null,
  now: number,
): { kind: string; label: string; since: string } {
  const since = record.computeTs;
  if (quantity === 0) return { kind: "out", label: "Out", since };
  if (quantity !== null) return { kind: "in", label: formatQuantity(quantity), since };
  const ended = lastEnd(record, now);
  if (ended === undefined) return { kind: "unknown", label: "Not yet", since };
  return { kind: "unknown", label: "Expired", since: new Date(ended).toISOString() };
}
