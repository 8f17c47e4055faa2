import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { navigate, type View } from "../../address.js";
import { toGrid } from "../../grid.js";
import { useChanges, useLiveStock } from "../../queries/live-stock.js";
import { readProducts } from "../../queries/paging.js";
import { usePolled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { Pager } from "../pager.js";
import { MethodFilter, ProductSearch, TextFilter } from "./controls.js";
import { ProductTable } from "./product-table.js";
import { Scroller } from "./scroller.js";

const PRODUCTS_A_PAGE = 12;

/** One page of products. Only their records are read, so the size of the database is no matter. */
export function Products({
  client,
  view,
}: {
  client: Client | undefined;
  view: View;
}): JSX.Element {
  const { search, location, method, cursors } = view;
  // A page shrinks until it fits in a snapshot. At 0, one product is read at one location.
  const listing = JSON.stringify([search, cursors]);
  const [shrunk, setShrunk] = useState<{ listing: string; size: number }>();
  const size = shrunk?.listing === listing ? shrunk.size : PRODUCTS_A_PAGE;

  const variables = { contains: search || undefined, first: size || 1, after: cursors.at(-1) };
  const products = usePolled(client, readProducts, variables);
  const page = products.data;
  const productIds = page?.items ?? [];
  const locations = size === 0 ? { nodes: [location], groups: [location] } : undefined;
  const stock = useLiveStock(client, productIds, locations, { mayBeEmpty: size === 0 });
  const grid = useMemo(() => toGrid(stock, method, location), [stock, method, location]);

  useEffect(() => {
    if (stock.tooMany) setShrunk({ listing, size: Math.floor(stock.tooMany / 2) });
  }, [stock]);
  // A product leaves the page with its last record.
  const liveIds = new Set(
    stock.records.flatMap(({ retired, productId }) => (retired ? [] : productId)),
  );
  const hasEmptied = stock.records.some(({ productId }) => !liveIds.has(productId));
  useEffect(() => {
    if (hasEmptied) products.refresh();
  }, [hasEmptied, liveIds.size]);
  // While the whole catalogue fits on one page, a new product joins it at once.
  const isWhole = !search && cursors.length === 0 && page?.pageInfo.hasNextPage === false;
  useChanges(isWhole && !products.pending ? client : undefined, {}, (productId) => {
    if (!productIds.includes(productId)) products.refresh();
  });

  const failure = products.failure ?? (stock.tooMany ? undefined : stock.failure);
  const loading = products.pending || String(productIds) !== String(stock.productIds);
  return (
    <section class="card stock" aria-label="Stock" aria-busy={loading || failure !== undefined}>
      <search class="controls">
        <ProductSearch value={search} />
        <TextFilter
          label="Location"
          value={location}
          onChange={(location, replace) => navigate({ location, cell: null }, replace)}
        />
        <MethodFilter
          value={method}
          records={stock.records}
          onChange={(method) => navigate({ method, cell: null })}
        />
      </search>
      <Notice>{failure?.message}</Notice>
      <Notice>
        {size === 0 && "This product has too many records to show. Type a location's full id."}
      </Notice>
      {page?.items.length === 0 ? (
        <p class="blank">{search ? `No product id contains “${search}”.` : "No products."}</p>
      ) : (
        <Scroller>
          <ProductTable grid={grid} chosen={view.cell} />
        </Scroller>
      )}
      <footer>
        <p class="quiet">
          {grid.locationCount > grid.columns.length
            ? `The first ${grid.columns.length} of ${grid.locationCount} locations. Type a location to find the others.`
            : "What is sellable now, and how long ago it was computed. Choose a figure to see why."}
        </p>
        <Pager of="products" cursors={cursors} page={page} pending={products.pending} />
      </footer>
    </section>
  );
}
