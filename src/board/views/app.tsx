import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Connection, isDenied, useConnection } from "../api/connection.js";
import { PRODUCTS, type Products, STATUS, type Status } from "../api/operations.js";
import { usePolled } from "../api/polling.js";
import { DeadLetterList } from "./dead-letters.js";
import { KeyPrompt } from "./key-prompt.js";
import { Sources } from "./sources.js";
import { StockBoard } from "./stock-board.js";
import { Welcome } from "./welcome.js";

const KEY_ITEM = "freshstock-key";
const STATES: Record<Connection["state"], string> = {
  connecting: "Connecting",
  live: "Live",
  offline: "Disconnected",
  refused: "Key refused",
};

/** Starts afresh for each key, so that nothing read with one is shown under another. */
export function App(): JSX.Element {
  const [visit, setVisit] = useState({ number: 0, key: sessionStorage.getItem(KEY_ITEM) ?? "" });
  const onKey = (key: string): void => {
    sessionStorage.setItem(KEY_ITEM, key);
    setVisit({ number: visit.number + 1, key });
  };
  return <Page key={visit.number} apiKey={visit.key} onKey={onKey} />;
}

function Page({ apiKey, onKey }: { apiKey: string; onKey(key: string): void }): JSX.Element {
  const { state, client } = useConnection(apiKey);
  const anyProduct = usePolled<Products>(client, PRODUCTS, { first: 1 }, 2_000);
  const admin = usePolled<Status>(client, STATUS, {}, 2_000);
  const [offeringKey, setOfferingKey] = useState(false);

  const locked = state === "refused" || isDenied(anyProduct.failure);
  const hasKeys = apiKey !== "" || isDenied(admin.failure);
  const isEmpty = anyProduct.data?.productIds.items.length === 0;
  const status = admin.data?.status;
  const keyReason =
    state === "refused" ? "That key is not known, or has expired." : anyProduct.failure?.message;

  return (
    <>
      <header class="top">
        <img src="icon.svg" alt="" width="26" height="26" />
        <h1>Freshstock</h1>
        <span role="status" class={`state ${locked ? "refused" : state}`}>
          {locked && state === "live" ? "Key needed" : STATES[state]}
        </span>
        <a href="graphql">GraphiQL</a>
        {apiKey && (
          <button type="button" onClick={() => onKey("")}>
            Forget key
          </button>
        )}
        {!apiKey && hasKeys && !locked && (
          <button type="button" onClick={() => setOfferingKey(!offeringKey)}>
            Use a key
          </button>
        )}
      </header>
      <main class={state}>
        {state === "offline" && (
          <p role="alert" class="notice">
            The service does not answer, so these figures may be out of date. Trying again…
          </p>
        )}
        {(locked || offeringKey) && <KeyPrompt reason={keyReason} onKey={onKey} />}
        {!locked && !anyProduct.data && anyProduct.failure && (
          <p role="alert" class="notice">
            {anyProduct.failure.message}
          </p>
        )}
        {!locked && isEmpty && <Welcome needsKey={hasKeys} />}
        {!locked && anyProduct.data && !isEmpty && <StockBoard client={client} />}
        {!locked && status && (
          <div class="admin">
            <Sources sources={status.sources} />
            <DeadLetterList
              client={client}
              count={status.deadLetterCount}
              onChange={admin.refresh}
            />
          </div>
        )}
      </main>
    </>
  );
}
