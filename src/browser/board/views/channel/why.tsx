import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { linkTo, type View } from "../../address.js";
import { formatQuantity } from "../../format.js";
import { useExplanation } from "../../queries/channel-explanation.js";
import type { Channel, Explanation, RecordFigure } from "../../queries/channel-operations.js";
import { MAX_PAGE_ITEMS } from "../../queries/paging.js";
import { Age } from "../age.js";
import { Notice } from "../notice.js";
import { Panel } from "../panel.js";
import { Waiting } from "../waiting.js";
import { Amount, describePlace, LEVELS, Level } from "./answer.js";
import { describeFigure, RecordLink } from "./record-link.js";

const FIRST_RECORDS = 50;
const STATUSES: Record<string, string> = {
  COUNTED: "Counts",
  OTHER_TENANT: "Another tenant's",
  OTHER_DELIVERY_METHOD: "Another delivery method",
  OTHER_LOCATION: "Another location",
  OTHER_UNIT: "Another unit",
  OTHER_CLASS: "Another class",
  OTHER_SEGMENT: "Another segment",
  NO_WINDOW: "No window covers the present",
  TOO_OLD: "Too old for this channel",
  RETIRED: "Retired",
};

interface Props {
  client: Client | undefined;
  channel: Channel;
  view: View;
  /** Counts the changes of its stored answer. */
  changes: number;
}

/** One answer and its reason. Key it by its channel, store and product. */
export function Why({ client, channel, view, changes }: Props): JSX.Element {
  const [first, setFirst] = useState(FIRST_RECORDS);
  const storeId = view.pickup || null;
  const question = { channel: channel.name, productId: view.product, storeId, first };
  const { data, failure, refresh } = useExplanation(client, question);
  useEffect(refresh, [changes]);

  return (
    <Panel
      label="Explanation"
      title={view.product}
      subtitle={`On ${channel.name}, for ${describePlace(storeId)}`}
    >
      <Notice>{failure?.message}</Notice>
      {!data && !failure && <Waiting client={client} />}
      {data && (
        <section class="verdict" aria-busy={failure !== undefined}>
          <p class="figure" data-level={data.level}>
            <b>{LEVELS[data.level]}</b> <Amount answer={data} cap={data.maxQuantity} />
          </p>
          <p class="reason">{data.message}</p>
          {data.stale && (
            <p class="caution">
              The channel's events have stopped, so shoppers get this answer marked as stale.
            </p>
          )}
        </section>
      )}
      {data && data.variants.length > 0 && (
        <section class="variants">
          <h3>Its sizes</h3>
          <ul class="rows">
            {data.variants.map((variant) => (
              <li key={variant.productId}>
                <a href={linkTo({ ...view, product: variant.productId })}>{variant.productId}</a>
                <span class="quiet">
                  <Amount answer={variant} cap={data.maxQuantity} /> <Level of={variant.level} />
                </span>
              </li>
            ))}
          </ul>
        </section>
      )}
      {data && data.records.length > 0 && (
        <Records
          explanation={data}
          onMore={first < MAX_PAGE_ITEMS ? () => setFirst(MAX_PAGE_ITEMS) : undefined}
        />
      )}
    </Panel>
  );
}

interface RecordsProps {
  explanation: Explanation;
  onMore: (() => void) | undefined;
}

function Records({ explanation, onMore }: RecordsProps): JSX.Element {
  const { records, recordCount, variants } = explanation;
  return (
    <section class="records">
      <h3>
        {variants.length > 0
          ? `The records of ${records[0]?.availability.productId}`
          : "Its records"}
      </h3>
      <small>Whether each counts, or else the first reason why not.</small>
      <ul class="rows">
        {records.map(({ status, countedQuantity, availability: record }) => (
          <li key={record.id} class={status === "COUNTED" ? "counted" : undefined}>
            <RecordLink record={record} />
            <span>
              <span class="status">{STATUSES[status] ?? status}</span>
              <small>
                {describeCounted(record, countedQuantity)}, computed <Age of={record.computeTs} />
              </small>
            </span>
          </li>
        ))}
      </ul>
      {records.length < recordCount && (
        <p class="quiet">
          These are the first {formatQuantity(records.length)} of {formatQuantity(recordCount)}, and
          those that count come first.{" "}
          {onMore && (
            <button type="button" class="link" onClick={onMore}>
              Show more
            </button>
          )}
        </p>
      )}
    </section>
  );
}

/** Only a channel with keepExpired counts a record that has no figure of its own. */
function describeCounted(record: RecordFigure, quantity: number | null): string {
  if (record.known || quantity === null) return describeFigure(record);
  return `${formatQuantity(quantity)} kept from a window that has ended`;
}
