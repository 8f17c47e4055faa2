import type { ComponentChildren, JSX } from "preact";
import { linkTo, type View } from "../address.js";
import { formatQuantity } from "../format.js";
import type { Status } from "../queries/admin-operations.js";

const STATES = {
  connecting: "Connecting",
  live: "Live",
  offline: "Disconnected",
  down: "Database down",
  refused: "Key refused",
  locked: "Key needed",
};
export type BoardState = keyof typeof STATES;

interface Props {
  state: BoardState;
  tabs: ComponentChildren;
  children: ComponentChildren;
}

export function Header({ state, tabs, children }: Props): JSX.Element {
  return (
    <header class="top">
      <img src="icon.svg" alt="" width="26" height="26" />
      <h1>Freshstock</h1>
      <span role="status" class={`state ${state}`}>
        {STATES[state]}
      </span>
      {tabs}
      <div class="tools">
        <a href="graphql">GraphiQL</a>
        {children}
      </div>
    </header>
  );
}

/** `status` is there only for an admin. */
export function Tabs({ view, status }: { view: View; status: Status | undefined }): JSX.Element {
  const tab = (name: string, children: ComponentChildren): JSX.Element => (
    <a
      href={linkTo({ tab: name, store: view.store })}
      aria-current={view.tab === name ? "page" : undefined}
    >
      {children}
    </a>
  );
  return (
    <nav class="tabs" aria-label="Views">
      {tab("products", "Products")}
      {tab("store", "Store")}
      {tab("channels", "Channels")}
      {status &&
        tab(
          "operations",
          <>
            Operations <Trouble status={status} />
          </>,
        )}
    </nav>
  );
}

function Trouble({ status }: { status: Status }): JSX.Element | null {
  const errors = [...status.sources, ...status.webhooks].map(({ lastError }) => lastError);
  const failing = [status.configError, ...errors].filter(Boolean);
  if (failing.length > 0) return <span class="tag out">{failing.length} failing</span>;
  if (status.deadLetterCount === 0) return null;
  return (
    <span class="tag" title="Dead letters">
      {formatQuantity(status.deadLetterCount)}
    </span>
  );
}
