import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { describeQualifiers, locationOf, qualifiers } from "../../format.js";
import { request } from "../../queries/connection.js";
import { useChanges } from "../../queries/live-stock.js";
import { CELL_DETAIL, type CellDetail, type RecordKey } from "../../queries/operations.js";
import { usePolled } from "../../queries/polling.js";
import { CellAnswers } from "../channel/cell-answers.js";
import { Notice } from "../notice.js";
import { Panel } from "../panel.js";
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

  const current = data?.nodeAvailability.items[0] ?? data?.networkAvailability.items[0];
  const logged = data?.changes.items.map(({ availability }) => availability) ?? [];
  // The log is pruned, but the current figure stays.
  const figures = logged.length === 0 && current ? [current] : logged;
  return (
    <Panel
      label="Chosen figure"
      title={
        <>
          {cell.productId} <span class="quiet">at</span> {locationOf(cell)}
        </>
      }
      subtitle={[cell.deliveryMethod, describeQualifiers(cell)].filter(Boolean).join(" · ")}
    >
      <Notice>{failure?.message}</Notice>
      {!data && !failure && <Waiting client={client} />}
      {current ? <Explanation current={current} /> : data && <Absence last={logged[0]} />}
      <CellAnswers client={client} cell={cell} />
      {figures.length > 0 && <History figures={figures} />}
      {current && <Ahead current={current} />}
    </Panel>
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
