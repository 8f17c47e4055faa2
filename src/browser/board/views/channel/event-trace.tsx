import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { linkTo, navigate, type View } from "../../address.js";
import { formatMoment, formatQuantity } from "../../format.js";
import { searchLetters, searchLog } from "../../queries/channel-event.js";
import type { EventChange } from "../../queries/channel-operations.js";
import { isDenied } from "../../queries/connection.js";
import { usePolled } from "../../queries/polling.js";
import { Age, useNow } from "../age.js";
import { Notice } from "../notice.js";
import { Letter } from "../operations/letter.js";
import { Panel } from "../panel.js";
import { IdForm } from "./lookups.js";
import { describeFigure, RecordLink } from "./record-link.js";

interface Props {
  client: Client | undefined;
  view: View;
}

interface TraceProps extends Props {
  /** Each new number searches afresh. */
  attempt: number;
  onAgain(): void;
}

/** What became of an event. Its searches are costly, so they are repeated only when asked. */
export function EventTrace({ client, view, attempt, onAgain }: TraceProps): JSX.Element {
  return (
    <Panel label="Event" title={view.event} subtitle="What became of this event">
      <Changes key={`${attempt} ${view.eventProduct}`} client={client} view={view} />
      <Letters key={attempt} client={client} view={view} />
      <p class="quiet">
        An event that was older than the stored figure, or repeated it, is in neither place.{" "}
        <button type="button" class="link" onClick={onAgain}>
          Search again
        </button>
      </p>
    </Panel>
  );
}

function Changes({ client, view }: Props): JSX.Element {
  const { event: eventId, eventProduct } = view;
  const [done, setDone] = useState({ changes: [] as EventChange[], after: null as string | null });
  const query = { eventId, productIds: eventProduct ? [eventProduct] : null, after: done.after };
  const { data, pending, failure } = usePolled(client, searchLog, query, { once: true });
  const stretch = pending ? undefined : data;
  const changes = [...done.changes, ...(stretch?.changes ?? [])];
  const rest = stretch?.rest;
  const now = useNow();

  const progress = (): string | undefined => {
    if (!stretch) return failure ? undefined : "Searching…";
    if (rest) {
      const moment = formatMoment(Date.parse(rest.acceptedAt), now);
      return `The search stopped at ${moment}. Older changes have not been searched.`;
    }
    if (changes.length > 0) return undefined;
    return `No change${eventProduct && ` of ${eventProduct}`} that is still in the log has this id.`;
  };
  return (
    <section class="event-changes" aria-label="Changes">
      <h3>Accepted changes</h3>
      <ul class="rows">
        {changes.map((change, index) => (
          <Change key={index} change={change} view={view} />
        ))}
      </ul>
      <Notice>{failure && `The search did not finish. ${failure.message}`}</Notice>
      <p class={rest ? "progress caution" : "progress"} aria-live="polite">
        {progress()}
      </p>
      {(rest || (pending && done.after)) && (
        <button
          type="button"
          aria-disabled={!rest}
          onClick={() => rest && setDone({ changes, after: rest.after })}
        >
          Search further back
        </button>
      )}
      {(rest || failure || eventProduct) && (
        <IdForm
          label="Its product id, to search the whole log"
          action="Search"
          value={eventProduct}
          onSubmit={(eventProduct) => navigate({ eventProduct })}
        />
      )}
    </section>
  );
}

function Change({ change, view }: { change: EventChange; view: View }): JSX.Element {
  const { availability: record, previousSellableQuantity: previous } = change;
  return (
    <li>
      <a
        class="product"
        href={linkTo({ ...view, product: record.productId, event: "", eventProduct: "" })}
      >
        {record.productId}
      </a>
      <RecordLink record={record} />
      <span>
        <span class="status">
          {describeFigure(record)}
          {previous !== null && `, was ${formatQuantity(previous)}`}
        </span>
        <small>
          accepted <Age of={record.acceptedAt} />
        </small>
      </span>
    </li>
  );
}

function Letters({ client, view: { event: eventId } }: Props): JSX.Element {
  const { data, failure } = usePolled(client, searchLetters, { eventId }, { once: true });
  const progress = (): string | undefined => {
    if (isDenied(failure)) return "They were not searched, since only an admin may read them.";
    if (!data) return failure ? undefined : "Searching…";
    if (data.pageInfo.hasNextPage) return "These are the newest, and more have this id.";
    return data.items.length === 0 ? "No dead letter has this id." : undefined;
  };
  return (
    <section class="event-letters" aria-label="Dead letters">
      <h3>Dead letters</h3>
      <ul class="letters">
        {data?.items.map((letter) => (
          <Letter key={letter.id} letter={letter} />
        ))}
      </ul>
      <Notice>
        {failure && !isDenied(failure) && `The search did not finish. ${failure.message}`}
      </Notice>
      <p class="progress" aria-live="polite">
        {progress()}
      </p>
    </section>
  );
}
