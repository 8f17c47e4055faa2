import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { forgetKeys, readBoardKey, storeBoardKey } from "../../tab-storage.js";
import { useView } from "../address.js";
import { STATUS, type Status } from "../queries/admin-operations.js";
import { isDenied, request, useConnection } from "../queries/connection.js";
import { useDatabaseState } from "../queries/health.js";
import { useLetterWork } from "../queries/letter-work.js";
import { useChanges } from "../queries/live-stock.js";
import { readProducts } from "../queries/paging.js";
import { usePolled } from "../queries/polling.js";
import { Channels } from "./channel/channels.js";
import { Detail } from "./detail/detail.js";
import { type BoardState, Header, Tabs } from "./header.js";
import { KeyPrompt } from "./key-prompt.js";
import { Notice } from "./notice.js";
import { Operations } from "./operations/operations.js";
import { WorkBar } from "./operations/work-bar.js";
import { Products } from "./stock/products.js";
import { Store } from "./stock/store.js";
import { Welcome } from "./welcome.js";

const WARNINGS: Partial<Record<BoardState, string>> = {
  offline: "The service does not answer, so these figures may be out of date. Trying again…",
  down: "The service cannot reach its database, so these figures may be out of date. Trying again…",
};
const NOT_ADMIN = "This key is not an admin's, so sources, webhooks and dead letters stay hidden.";

/** Starts afresh for each key, so that nothing read with one is shown under another. */
export function App(): JSX.Element {
  const [visit, setVisit] = useState({ attempt: 0, key: readBoardKey() });
  const onKey = (key: string): void => {
    if (key) storeBoardKey(key);
    else forgetKeys();
    setVisit({ attempt: key ? visit.attempt + 1 : 0, key });
  };
  const { attempt, key } = visit;
  return <Page key={`${attempt} ${key}`} apiKey={key} attempt={attempt} onKey={onKey} />;
}

interface Props {
  apiKey: string;
  /** How many keys have been typed in a row. */
  attempt: number;
  onKey(key: string): void;
}

function Page({ apiKey, attempt, onKey }: Props): JSX.Element {
  const view = useView();
  const work = useLetterWork();
  // A replay or discard of many letters goes on in a hidden tab.
  const connection = useConnection(apiKey, useVisible() || work.run !== undefined);
  const database = useDatabaseState(connection.client !== undefined);
  // Without a client everything rests, and with one it is all read afresh.
  const client = database === "up" ? connection.client : undefined;

  const [hasStock, setHasStock] = useState(false);
  const anyProduct = usePolled(client, readProducts, { first: 1 }, { once: hasStock });
  const isEmpty = anyProduct.data?.items.length === 0;
  useEffect(() => setHasStock(Boolean(anyProduct.data) && !isEmpty), [anyProduct.data]);
  useChanges(isEmpty ? client : undefined, {}, anyProduct.refresh);
  const admin = usePolled(client, readStatus, {});
  useEffect(admin.refresh, [view.tab, work.runsEnded]);
  const [offeringKey, setOfferingKey] = useState(false);
  const [warnedOfRole, setWarnedOfRole] = useState(attempt === 0);

  const refused = connection.state === "refused";
  const locked = refused || isDenied(anyProduct.failure);
  const notAdmin = isDenied(admin.failure);
  const state = ((): BoardState => {
    if (connection.state !== "live") return connection.state;
    if (database !== "up") return database === "down" ? "down" : "connecting";
    return locked ? "locked" : "live";
  })();
  const inOperations = view.tab === "operations";
  const status = admin.data;

  const content = (): JSX.Element | undefined => {
    if (locked) {
      const reason = refused
        ? "That key is not known, or has expired."
        : anyProduct.failure?.message;
      return <KeyPrompt reason={reason} attempt={attempt} onKey={onKey} />;
    }
    if (offeringKey || (inOperations && notAdmin)) {
      return <KeyPrompt reason={apiKey ? NOT_ADMIN : undefined} attempt={attempt} onKey={onKey} />;
    }
    if (inOperations) return <Operations client={client} view={view} admin={admin} work={work} />;
    if (!anyProduct.data) return <Notice>{anyProduct.failure?.message}</Notice>;
    if (view.tab === "channels") {
      return (
        <Channels client={client} view={view} isConfigRefused={Boolean(status?.configError)} />
      );
    }
    if (isEmpty && !view.cell) return <Welcome needsKey={apiKey !== "" || notAdmin} />;
    const List = view.tab === "store" ? Store : Products;
    return (
      <div class="board">
        <List client={client} view={view} />
        {view.cell && <Detail key={JSON.stringify(view.cell)} client={client} cell={view.cell} />}
      </div>
    );
  };

  return (
    <>
      <Header state={state} tabs={!locked && <Tabs view={view} status={status} />}>
        {apiKey && (
          <button type="button" onClick={() => onKey("")}>
            Forget key
          </button>
        )}
        {!apiKey && notAdmin && !locked && (
          <button type="button" onClick={() => setOfferingKey(!offeringKey)}>
            {offeringKey ? "Cancel" : "Use a key"}
          </button>
        )}
      </Header>
      <main class={state}>
        <WorkBar work={work} />
        <Notice>{WARNINGS[state]}</Notice>
        {notAdmin && anyProduct.data && !warnedOfRole && !inOperations && (
          <Notice>
            {NOT_ADMIN}
            <button type="button" onClick={() => setWarnedOfRole(true)}>
              Dismiss
            </button>
          </Notice>
        )}
        {content()}
      </main>
    </>
  );
}

async function readStatus(client: Client): Promise<Status> {
  return (await request<{ status: Status }>(client, STATUS, {})).status;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    update();
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}
