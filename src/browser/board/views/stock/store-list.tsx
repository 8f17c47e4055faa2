import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import type { View } from "../../address.js";
import { describeQualifiers, formatDuration, formatMoment, formatQuantity } from "../../format.js";
import type { Availability, RecordKey } from "../../queries/operations.js";
import { type StoreQuery, useStoreStock } from "../../queries/store-stock.js";
import { nextStock, sellableAt } from "../../windows.js";
import { useNow } from "../age.js";
import { Notice } from "../notice.js";
import { Pager } from "../pager.js";
import { Waiting } from "../waiting.js";
import { Cell } from "./cell.js";
import { useTabStop } from "./cell-button.js";

const HOUR_MS = 3_600_000;

export function StoreList({
  client,
  view,
}: {
  client: Client | undefined;
  view: View;
}): JSX.Element {
  const { store, search, method, show, cursors } = view;
  const lowAt = Number(view.lowAt) || 0;
  const staleMs = (Number(view.staleHours) || 0) * HOUR_MS;
  const query = { store, search, method, show, lowAt, staleMs, after: cursors.at(-1) };
  const now = useNow();
  const { page, records, pending, failure } = useStoreStock(client, query, now);

  const content = (): JSX.Element | undefined => {
    if (records.length > 0) return <StoreTable records={records} chosen={view.cell} now={now} />;
    // A page whose records have all left is being read again, and an empty later one gives way.
    const isEmpty = !pending && page?.items.length === 0 && cursors.length === 0;
    if (isEmpty) return <p class="blank">{describeNothing(query)}</p>;
    return failure ? undefined : <Waiting client={client} />;
  };
  return (
    <>
      <Notice>{failure?.message}</Notice>
      <div class="scroller" aria-busy={pending || failure !== undefined}>
        {content()}
      </div>
      <footer>
        <p class="quiet">
          What is sellable now, and how long ago it was computed. Choose a figure to see why.
        </p>
        <Pager of="records" cursors={cursors} page={page} pending={pending} />
      </footer>
    </>
  );
}

interface TableProps {
  records: Availability[];
  chosen: RecordKey | null;
  now: number;
}

function StoreTable({ records, chosen, now }: TableProps): JSX.Element {
  const tabStop = useTabStop(records.map(({ id }) => id));
  return (
    <table>
      <thead>
        <tr>
          <th scope="col">Product</th>
          <th scope="col" class="quantity">
            Sellable
          </th>
          <th scope="col">Back in stock</th>
        </tr>
      </thead>
      <tbody>
        {records.map((record) => (
          <tr key={record.id}>
            <th scope="row">
              <span class="name">{record.productId}</span>
              <small>
                {[record.deliveryMethod, describeQualifiers(record)].filter(Boolean).join(" · ")}
              </small>
            </th>
            <td class="quantity">
              <Cell record={record} chosen={chosen} tabStop={tabStop} />
            </td>
            <td class="back">{!sellableAt(record, now) && <Return record={record} now={now} />}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Return({ record, now }: { record: Availability; now: number }): JSX.Element {
  const next = nextStock(record, now);
  if (!next) return <>No date</>;
  return (
    <>
      <time dateTime={new Date(next.ms).toISOString()}>{formatMoment(next.ms, now)}</time>
      <small>
        {formatQuantity(next.quantity)} expected <span>in {formatDuration(next.ms - now)}</span>
      </small>
    </>
  );
}

function describeNothing({ store, search, method, show, lowAt, staleMs }: StoreQuery): string {
  const subject = `Nothing${search || method ? " that matches" : ""} at ${store}`;
  if (show === "out") return `${subject} is out of stock.`;
  if (show === "low") return `${subject} has ${formatQuantity(lowAt)} or fewer.`;
  if (show === "unknown") return `${subject} has an unknown figure.`;
  if (show === "stale") return `${subject} is older than ${formatDuration(staleMs)}.`;
  if (search || method) return `${subject}.`;
  return `There are no records at “${store}”.`;
}
