import type { JSX } from "preact";
import { formatAge, formatMoment, formatQuantity } from "../../format.js";
import type { Current, DetailedWindow, Figure } from "../../queries/operations.js";
import { lastEnd, nextStock, windowAt } from "../../windows.js";
import { Age, useNow } from "../age.js";

/** What holds now, and the event that says so. */
export function Explanation({ current }: { current: Current }): JSX.Element {
  const now = useNow();
  const window = windowAt(current, now);
  const ended = lastEnd(current, now);
  const next = window?.sellableQuantity ? undefined : nextStock(current, now);
  const facts = Object.entries({
    Event: current.eventId ?? "no id",
    computeTs: current.computeTs,
    Published: current.eventTime ?? "not given",
    Accepted: current.acceptedAt,
  });

  return (
    <section>
      {window ? (
        <>
          <p class={window.sellableQuantity > 0 ? "figure" : "figure out"}>
            <b>{formatQuantity(window.sellableQuantity)}</b> sellable, computed{" "}
            <Age of={current.computeTs} />
          </p>
          <p class="quiet">{describeWindow(window)}</p>
        </>
      ) : (
        <>
          <p class="figure unknown">
            <b>Unknown</b>
          </p>
          <p>
            {ended === undefined
              ? "No window of this event has begun yet."
              : `No window covers the present. The last one ended ${formatAge(now - ended)}.`}
          </p>
        </>
      )}
      {next && (
        <p>
          {formatQuantity(next.quantity)} expected on {formatMoment(next.ms, now)}.
        </p>
      )}
      <dl>
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

/** Why there is no record, as far as its `last` change tells. */
export function Absence({ last }: { last: Figure | undefined }): JSX.Element {
  if (!last?.retired) return <p>There is no such record, so its stock is unknown.</p>;
  return (
    <section>
      <p class="figure unknown">
        <b>Retired</b> <Age of={last.acceptedAt} />
      </p>
      <p>An admin withdrew this record. A fresh event brings it back.</p>
    </section>
  );
}

function describeWindow(window: DetailedWindow): string {
  const parts = Object.entries({
    supply: window.supplyQuantity,
    demand: window.demandQuantity,
    reserved: window.reservedQuantity,
    "safety stock": window.consumedSafetyQuantity,
    available: window.availableQuantity,
  }).flatMap(([name, quantity]) =>
    quantity === null ? [] : `${name} ${formatQuantity(quantity)}`,
  );
  if (!window.fulfillmentAllowed) parts.push("fulfillment not allowed");
  return parts.join(" · ");
}
