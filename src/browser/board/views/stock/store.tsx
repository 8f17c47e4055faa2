import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { linkTo, refine, type View } from "../../address.js";
import { request } from "../../queries/connection.js";
import { SAMPLE, type Sample } from "../../queries/operations.js";
import { usePolled } from "../../queries/polling.js";
import { MethodFilter, ProductSearch, TextFilter } from "./controls.js";
import { StoreList } from "./store-list.js";

const LISTS = { all: "All", out: "Out of stock", low: "Low", stale: "Stale" };
const STALE_HOURS = { 1: "an hour", 6: "6 hours", 24: "a day", 168: "a week", 720: "30 days" };
const MAX_SUGGESTED = 24;

/** One store's stock over the whole catalogue. */
export function Store({ client, view }: { client: Client | undefined; view: View }): JSX.Element {
  const sample =
    usePolled(client, readSample, {}, { once: true }).data?.nodeAvailability.items ?? [];
  const stores = [...new Set(sample.map(({ shipNode }) => shipNode))].sort();
  const picker = <StorePicker store={view.store} known={stores} />;

  if (!view.store) {
    return (
      <section class="card intro" aria-label="Store">
        <h2>Choose a store</h2>
        <p>See all of its stock, and what is out of stock, low or stale.</p>
        {picker}
        <p class="choices">
          {stores.slice(0, MAX_SUGGESTED).map((store) => (
            <a key={store} href={linkTo({ tab: "store", store })}>
              {store}
            </a>
          ))}
        </p>
      </section>
    );
  }
  return (
    <section class="card stock store" aria-label="Store">
      <search class="controls">
        {picker}
        <ProductSearch value={view.search} />
        <MethodFilter
          value={view.method}
          records={sample}
          onChange={(method) => refine({ method })}
        />
      </search>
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
      <StoreList client={client} view={view} />
    </section>
  );
}

function StorePicker({ store, known }: { store: string; known: string[] }): JSX.Element {
  const [text, setText] = useState(store);
  useEffect(() => setText(store), [store]);
  const choose = (typed: string): void => {
    const sameLetters = known.find((name) => name.toLowerCase() === typed.toLowerCase());
    const chosen = known.includes(typed) ? typed : (sameLetters ?? typed);
    if (chosen !== store) refine({ store: chosen });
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
      <datalist id="stores">
        {known.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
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

function readSample(client: Client): Promise<Sample> {
  return request(client, SAMPLE, {});
}
