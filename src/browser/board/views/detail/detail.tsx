import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { navigate } from "../../address.js";
import { describeQualifiers, locationOf, qualifiers } from "../../format.js";
import { request } from "../../queries/connection.js";
import { useChanges } from "../../queries/live-stock.js";
import { CELL_DETAIL, type CellDetail, type RecordKey } from "../../queries/operations.js";
import { usePolled } from "../../queries/polling.js";
import { CellAnswers } from "../channel/cell-answers.js";
import { Notice } from "../notice.js";
import { focusList } from "../stock/table-keys.js";
import { Waiting } from "../waiting.js";
import { Absence, Explanation } from "./explanation.js";
import { Ahead, History } from "./timeline.js";

/** Why a cell says what it says. It reads for itself, so it outlasts a cell that is retired. */
export function Detail({
  client,
  cell,
}: {
  client: Client | undefined;
  cell: RecordKey;
}): JSX.Element {
  const { data, failure, refresh } = usePolled(client, readDetail, exactly(cell));
  useChanges(client, exactly(cell), () => refresh());

  const panel = useRef<HTMLElement>(null);
  const close = (): void => {
    if (panel.current?.contains(document.activeElement)) focusList();
    navigate({ cell: null });
  };
  // Only a cell hands over the keyboard: a link or Back must not take it from a search box.
  useLayoutEffect(() => {
    if (document.activeElement?.matches(".cell")) panel.current?.focus({ preventScroll: true });
  }, []);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "Escape") return;
      // It would also empty a search box.
      event.preventDefault();
      close();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  const current = data?.nodeAvailability.items[0] ?? data?.networkAvailability.items[0];
  const logged = data?.changes.items.map(({ availability }) => availability) ?? [];
  // The log is pruned, but the current figure stays.
  const figures = logged.length === 0 && current ? [current] : logged;
  return (
    <aside ref={panel} class="card detail" aria-label="Chosen figure" tabIndex={-1}>
      <header>
        <div>
          <h2>
            {cell.productId} <span class="quiet">at</span> {locationOf(cell)}
          </h2>
          <p class="quiet">
            {[cell.deliveryMethod, describeQualifiers(cell)].filter(Boolean).join(" · ")}
          </p>
        </div>
        <button type="button" onClick={close}>
          Close
        </button>
      </header>
      <Notice>{failure?.message}</Notice>
      {!data && !failure && <Waiting client={client} />}
      {current ? <Explanation current={current} /> : data && <Absence last={logged[0]} />}
      <CellAnswers client={client} cell={cell} />
      {figures.length > 0 && <History figures={figures} />}
      {current && <Ahead current={current} />}
    </aside>
  );
}

function readDetail(client: Client, variables: object): Promise<CellDetail> {
  return request(client, CELL_DETAIL, variables);
}

/** Variables that match this record alone. "" matches an unset qualifier, where null matches any. */
function exactly(record: RecordKey): object {
  return {
    productIds: [record.productId],
    nodes: record.shipNode === null ? [] : [record.shipNode],
    groups: record.distributionGroupId === null ? [] : [record.distributionGroupId],
    filter: {
      deliveryMethods: [record.deliveryMethod],
      ...Object.fromEntries(qualifiers().map((name) => [name, record[name] ?? ""])),
    },
  };
}
