import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { useLiveStock } from "../api/live-stock.js";
import { PRODUCTS, type Products } from "../api/operations.js";
import { usePolled } from "../api/polling.js";
import { toGrid } from "../grid.js";
import { Detail } from "./detail.js";
import { Pager } from "./pager.js";
import { StockTable } from "./stock-table.js";

const PRODUCTS_A_PAGE = 12;
const TYPING_MS = 200;

/** One page of products. Only their records are read, so the size of the database is no matter. */
export function StockBoard({ client }: { client: Client | undefined }): JSX.Element {
  const [typed, setTyped] = useState("");
  const [method, setMethod] = useState("");
  const [location, setLocation] = useState("");
  const [chosenId, setChosenId] = useState<string>();
  // `first` shrinks until the page fits in a snapshot. At 0, one product is read at one location.
  const [view, setView] = useState({ prefix: "", first: PRODUCTS_A_PAGE, cursors: [] as string[] });
  const { prefix, first, cursors } = view;

  const variables = { prefix, first: first || 1, after: cursors.at(-1) };
  const products = usePolled<Products>(client, PRODUCTS, variables, 3_000);
  const page = products.data?.productIds;
  const stock = useLiveStock(client, page?.items ?? [], first === 0 ? location : undefined);
  const grid = useMemo(() => toGrid(stock, method, location), [stock, method, location]);

  useEffect(() => {
    if (typed === prefix) return;
    const search = (): void => setView({ prefix: typed, first: PRODUCTS_A_PAGE, cursors: [] });
    const timer = setTimeout(search, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, prefix]);
  useEffect(() => {
    const { tooMany } = stock;
    if (tooMany) setView((view) => ({ ...view, first: Math.floor(tooMany / 2) }));
  }, [stock]);

  const methods = new Set([method, ...stock.records.map((record) => record.deliveryMethod)]);
  const chosen = stock.records.find(({ id }) => id === chosenId);
  const loading = String(page?.items) !== String(stock.productIds);
  const failure = products.failure ?? stock.failure;

  return (
    <div class="board">
      <section class="card stock" aria-label="Stock" aria-busy={loading}>
        <search class="controls">
          <input
            type="search"
            aria-label="Product id starts with"
            placeholder="Product id starts with…"
            autocapitalize="off"
            spellcheck={false}
            onInput={({ currentTarget }) => setTyped(currentTarget.value.trim())}
          />
          <input
            type="search"
            aria-label="Location"
            placeholder="Location"
            onInput={({ currentTarget }) => setLocation(currentTarget.value.trim())}
          />
          <select
            aria-label="Delivery method"
            value={method}
            onChange={({ currentTarget }) => setMethod(currentTarget.value)}
          >
            {[...methods.add("")].sort().map((name) => (
              <option key={name} value={name}>
                {name || "All delivery methods"}
              </option>
            ))}
          </select>
        </search>
        {failure && (
          <p role="alert" class="notice">
            {failure.message}
          </p>
        )}
        {first === 0 && (
          <p class="notice">
            This product has too many records to show. Type a location's full id.
          </p>
        )}
        {page?.items.length === 0 ? (
          <p class="blank">No product id starts with “{prefix}”. Letter case counts.</p>
        ) : (
          <StockTable grid={grid} chosenId={chosenId} onChoose={setChosenId} />
        )}
        <footer>
          <p class="quiet">
            {grid.locationCount > grid.columns.length
              ? `The first ${grid.columns.length} of ${grid.locationCount} locations. Type a location to find the others.`
              : "Sellable quantities, and how long ago each was computed. Choose one to see why."}
          </p>
          <Pager
            of="products"
            cursors={cursors}
            page={page}
            onTurn={(cursors) => setView({ prefix, first: first || 1, cursors })}
          />
        </footer>
      </section>
      {chosen && (
        <Detail
          key={chosen.id}
          client={client}
          record={chosen}
          onClose={() => setChosenId(undefined)}
        />
      )}
    </div>
  );
}
