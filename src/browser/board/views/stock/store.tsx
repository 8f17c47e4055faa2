import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { linkTo, navigate, refine, type View } from "../../address.js";
import { formatCount } from "../../format.js";
import { useIds } from "../../queries/ids.js";
import { MethodFilter, ProductSearch, TextFilter } from "./controls.js";
import { StoreList } from "./store-list.js";

const LISTS = { all: "All", out: "Out of stock", low: "Low", unknown: "Unknown", stale: "Stale" };
const STALE_HOURS = { 1: "an hour", 6: "6 hours", 24: "a day", 168: "a week", 720: "30 days" };
const MAX_SUGGESTED = 24;
const LETTERS = new Intl.Collator("en", { sensitivity: "base" });

/** One store's stock over the whole catalogue. */
export function Store({ client, view }: { client: Client | undefined; view: View }): JSX.Element {
  const { store } = view;
  const stores = useIds(client, "shipNodes") ?? [];
  // "leeds" leads to LEEDS, whether it was typed or came in a link.
  const meant = stores.includes(store)
    ? store
    : (stores.find((name) => LETTERS.compare(name, store) === 0) ?? store);
  useEffect(() => {
    if (meant !== store) navigate({ store: meant }, true);
  }, [meant, store]);

  // The picker has one place in both forms, so that it keeps the focus.
  return (
    <section class={store ? "card stock store" : "card intro"} aria-label="Store" tabIndex={-1}>
      {!store && <h2>Choose a store</h2>}
      {!store && <p>See all of its stock, and what is out of stock, low, unknown or stale.</p>}
      <search class="controls">
        <StorePicker store={store} known={stores} />
        {store && <ProductSearch value={view.search} />}
        {store && <MethodFilter client={client} value={view.method} />}
      </search>
      {store ? <Lists client={client} view={view} /> : <Choices stores={stores} view={view} />}
    </section>
  );
}

function Choices({ stores, view }: { stores: string[]; view: View }): JSX.Element {
  const more = stores.length - MAX_SUGGESTED;
  return (
    <p class="choices">
      {stores.slice(0, MAX_SUGGESTED).map((store) => (
        <a key={store} href={linkTo({ ...view, store })}>
          {store}
        </a>
      ))}
      {more > 0 && <span class="quiet">Type to find {formatCount(more, "more store")}.</span>}
    </p>
  );
}

function Lists({ client, view }: { client: Client | undefined; view: View }): JSX.Element {
  return (
    <>
      <div class="controls">
        <nav class="tabs" aria-label="Lists">
          {Object.entries(LISTS).map(([show, name]) => (
            <a
              key={show}
              href={linkTo({ ...view, show, cursors: [], cell: null })}
              aria-current={show === view.show ? "page" : undefined}
            >
              {name}
            </a>
          ))}
        </nav>
        <Threshold view={view} />
      </div>
      <StoreList key={`${view.show} ${view.store}`} client={client} view={view} />
    </>
  );
}

function StorePicker({ store, known }: { store: string; known: string[] }): JSX.Element {
  const [text, setText] = useState(store);
  useEffect(() => setText(store), [store]);
  const options = useMemo(() => known.map((name) => <option key={name} value={name} />), [known]);
  const choose = (typed: string): void => {
    if (typed !== store) refine({ store: typed });
  };
  return (
    <div class="picker">
      <input
        list="stores"
        aria-label="Store id"
        placeholder="Store id, then Enter"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onChange={({ currentTarget }) => choose(currentTarget.value.trim())}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <datalist id="stores">{options}</datalist>
    </div>
  );
}

function Threshold({ view }: { view: View }): JSX.Element | null {
  if (view.show === "low") {
    return (
      <span class="threshold">
        At most
        <TextFilter
          type="number"
          label="Low at"
          value={view.lowAt}
          onChange={(lowAt, replace) => refine({ lowAt }, replace)}
        />
      </span>
    );
  }
  if (view.show !== "stale") return null;
  return (
    <label class="threshold">
      Older than
      <select
        value={view.staleHours}
        onChange={({ currentTarget }) => refine({ staleHours: currentTarget.value })}
      >
        {Object.entries(STALE_HOURS).map(([hours, name]) => (
          <option key={hours} value={hours}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
