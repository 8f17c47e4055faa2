import type { ComponentChildren, JSX } from "preact";
import { formatDuration } from "../../format.js";
import type { Source, Webhook } from "../../queries/admin-operations.js";
import { Age, useNow } from "../age.js";

const MEANINGS = new Map([
  ["mutation", "Events sent through GraphQL"],
  ["replay", "Dead letters that an admin tried again"],
  ["webhook", "Events posted to /events"],
  ["inbox", "Files put in the inbox folder"],
]);

export function ConfigFailure({ error }: { error: string }): JSX.Element {
  return (
    <section class="card" aria-label="Config file">
      <h2>Config file</h2>
      <div class="error">
        <p>
          <b>Not loaded:</b> {error}
        </p>
      </div>
      <p class="quiet">The last good config stays in use until the file is corrected.</p>
    </section>
  );
}

export function Sources({ sources }: { sources: Source[] }): JSX.Element {
  return (
    <section class="card" aria-label="Sources">
      <h2>Sources</h2>
      <StatusTable headings={["Last delivery", "Last accepted"]}>
        {sources.map(({ name, lastReceivedAt, lastAcceptedAt, lastError, ...refusal }) => (
          <StatusRow
            key={name}
            name={name}
            note={MEANINGS.get(name)}
            lastError={lastError}
            refusal={refusal.lastRefusal && <Refusal {...refusal} />}
          >
            <td>
              <Age of={lastReceivedAt} />
            </td>
            <td>
              <Age of={lastAcceptedAt} />
            </td>
          </StatusRow>
        ))}
      </StatusTable>
    </section>
  );
}

function Refusal(props: Pick<Source, "lastRefusedAt" | "lastRefusal">): JSX.Element {
  return (
    <>
      <b>Last refusal</b>, <Age of={props.lastRefusedAt} />: {props.lastRefusal}
    </>
  );
}

export function Webhooks({ webhooks }: { webhooks: Webhook[] }): JSX.Element {
  return (
    <section class="card" aria-label="Webhooks">
      <h2>Outgoing webhooks</h2>
      {webhooks.length === 0 ? (
        <p class="quiet">None are configured.</p>
      ) : (
        <StatusTable headings={["Last delivery", "Behind by"]}>
          {webhooks.map(({ name, lastDeliveredAt, behindSeconds, lastError, ...attempts }) => (
            <StatusRow
              key={name}
              name={name}
              lastError={
                lastError && (
                  <>
                    {lastError}
                    <Attempts {...attempts} />
                  </>
                )
              }
            >
              <td>
                <Age of={lastDeliveredAt} />
              </td>
              <td>
                {behindSeconds === 0 ? "nothing" : formatDuration(Math.ceil(behindSeconds) * 1000)}
              </td>
            </StatusRow>
          ))}
        </StatusTable>
      )}
    </section>
  );
}

function Attempts(props: Pick<Webhook, "lastAttemptAt" | "nextRetryAt">): JSX.Element | null {
  const { lastAttemptAt, nextRetryAt } = props;
  const now = useNow();
  if (lastAttemptAt === null) return null;
  return (
    <small class="attempts">
      Last tried <Age of={lastAttemptAt} />.{" "}
      {nextRetryAt && (
        <time dateTime={nextRetryAt} title={nextRetryAt}>
          {describeRetry(Date.parse(nextRetryAt) - now)}
        </time>
      )}
    </small>
  );
}

function describeRetry(waitMs: number): string {
  return waitMs < 1000 ? "The next retry is due." : `Next retry in ${formatDuration(waitMs)}.`;
}

function StatusTable(props: { headings: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <table class="list">
      <thead>
        <tr>
          {["Name", ...props.headings].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      {props.children}
    </table>
  );
}

interface RowProps {
  name: string;
  note?: string;
  lastError: ComponentChildren;
  refusal?: ComponentChildren;
  children: ComponentChildren;
}

function StatusRow({ name, note, lastError, refusal, children }: RowProps): JSX.Element {
  return (
    <tbody>
      <tr>
        <td>
          {name}
          {note && <small>{note}</small>}
        </td>
        {children}
      </tr>
      {lastError && (
        <Remark kind="error">
          <b>Failing:</b> {lastError}
        </Remark>
      )}
      {refusal && <Remark kind="refusal">{refusal}</Remark>}
    </tbody>
  );
}

function Remark(props: { kind: "error" | "refusal"; children: ComponentChildren }): JSX.Element {
  return (
    <tr class={props.kind}>
      <td colSpan={3}>
        <p>{props.children}</p>
      </td>
    </tr>
  );
}
