import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { refine, type View } from "../../address.js";
import { formatQuantity } from "../../format.js";
import { toGrid } from "../../grid.js";
import { MAX_PAGE_ITEMS } from "../../queries/paging.js";
import { useProductStock } from "../../queries/product-stock.js";
import { Notice } from "../notice.js";
import { Pager } from "../pager.js";
import { Waiting } from "../waiting.js";
import { MethodFilter, ProductSearch, TextFilter } from "./controls.js";
import { ProductTable } from "./product-table.js";
import { Scroller } from "./scroller.js";

/** Products against locations. */
export function Products({
  client,
  view,
}: {
  client: Client | undefined;
  view: View;
}): JSX.Element {
  const { page, stock, pending, isTooLarge, failure } = useProductStock(client, view);
  const grid = useMemo(() => stock && toGrid(stock, view.cell), [stock?.records, view.cell]);

  const content = (): JSX.Element | undefined => {
    if (!pending && page?.items.length === 0) return <p class="blank">{describeNothing(view)}</p>;
    if (isTooLarge && !pending) {
      return <p class="blank">{page?.items[0]} has too many records to show. Type a location.</p>;
    }
    if (!grid) return failure ? undefined : <Waiting client={client} />;
    return (
      <Scroller>
        <ProductTable grid={grid} view={view} />
      </Scroller>
    );
  };
  const isBusy = pending || stock?.pending || failure !== undefined;
  return (
    <section class="card stock" aria-label="Stock" aria-busy={isBusy} tabIndex={-1}>
      <search class="controls">
        <ProductSearch value={view.search} />
        <TextFilter
          label="Location"
          value={view.location}
          onChange={(location, replace) => refine({ location }, replace)}
        />
        <MethodFilter client={client} value={view.method} records={stock?.records} />
      </search>
      <Notice>{failure?.message}</Notice>
      <Notice>
        {!pending &&
          page?.locationsWereCut &&
          `Only the first ${formatQuantity(MAX_PAGE_ITEMS)} locations that match are used. Type more of the id.`}
      </Notice>
      {content()}
      <footer>
        <p class="quiet">
          {grid && grid.locationCount > grid.columns.length
            ? `${grid.columns.length} of ${formatQuantity(grid.locationCount)} locations. Type a location to find the others.`
            : "What is sellable now, and how long ago it was computed. Choose a figure to see why."}
        </p>
        <Pager of="products" cursors={view.cursors} page={page} pending={pending} />
      </footer>
    </section>
  );
}

function describeNothing({ search, location, method }: View): string {
  if (!location && !method) return search ? `No product id contains “${search}”.` : "No products.";
  return [
    "No product",
    search && ` whose id contains “${search}”`,
    " has a record",
    method && ` for ${method}`,
    location && ` at a location that matches “${location}”`,
    ".",
  ].join("");
}
