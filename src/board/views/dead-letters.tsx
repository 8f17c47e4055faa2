import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Failure, request } from "../api/connection.js";
import { DEAD_LETTERS, type DeadLetters, DISCARD, REPLAY, type Replay } from "../api/operations.js";
import { usePolled } from "../api/polling.js";
import { Age } from "./age.js";
import { Pager } from "./pager.js";

interface Props {
  client: Client | undefined;
  count: number;
  onChange(): void;
}

export function DeadLetterList({ client, count, onChange }: Props): JSX.Element {
  const [cursors, setCursors] = useState<string[]>([]);
  const [outcome, setOutcome] = useState("");
  const report = useRef<HTMLParagraphElement>(null);
  // A body may be 1 MiB, so the list is read seldom, and when the count moves.
  const letters = usePolled<DeadLetters>(client, DEAD_LETTERS, { after: cursors.at(-1) }, 60_000);
  useEffect(letters.refresh, [count]);
  const page = letters.data?.deadLetters;

  const act = async (action: typeof replay, id: string): Promise<void> => {
    if (!client) return;
    setOutcome(await action(client, id).catch(({ message }: Failure) => message));
    // The pressed button may be about to go, and the keyboard's place with it.
    report.current?.focus();
    letters.refresh();
    onChange();
  };

  return (
    <section class="card" aria-label="Dead letters">
      <h2>
        Dead letters <span class="count">{count.toLocaleString()}</span>
      </h2>
      <p ref={report} class="outcome" aria-live="polite" tabIndex={-1}>
        {letters.failure?.message ?? outcome}
      </p>
      {count === 0 && <p class="quiet">None. An event that cannot be used is kept here.</p>}
      <ul class="letters">
        {page?.items.map(({ id, reason, origin, receivedAt, body }) => (
          <li key={id}>
            <details>
              <summary>
                {reason}
                <small>
                  {origin} · <Age of={receivedAt} />
                </small>
              </summary>
              <pre>{body}</pre>
            </details>
            <button type="button" disabled={!client} onClick={() => act(replay, id)}>
              Replay
            </button>
            <button type="button" disabled={!client} onClick={() => act(discard, id)}>
              Discard
            </button>
          </li>
        ))}
      </ul>
      <Pager of="dead letters" cursors={cursors} page={page} onTurn={setCursors} />
    </section>
  );
}

async function replay(client: Client, id: string): Promise<string> {
  const { replayDeadLetters } = await request<Replay>(client, REPLAY, { id });
  const [{ outcome, reason }] = replayDeadLetters.results;
  return `Replayed: ${outcome}${reason ? `, ${reason}` : ""}.`;
}

async function discard(client: Client, id: string): Promise<string> {
  if (!confirm("Discard this event? It cannot be brought back.")) return "";
  await request(client, DISCARD, { id });
  return "Discarded.";
}
