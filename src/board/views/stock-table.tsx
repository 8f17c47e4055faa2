import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { LiveRecord } from "../api/live-stock.js";
import { formatQuantity } from "../format.js";
import type { Grid } from "../grid.js";
import { Age } from "./age.js";
import { moveFocus } from "./table-keys.js";

interface Props {
  grid: Grid;
  chosenId: string | undefined;
  onChoose(id: string): void;
}

export function StockTable({ grid, chosenId, onChoose }: Props): JSX.Element {
  const { columns, products } = grid;
  // The table is one stop for Tab: the cell that last had the focus, or else the first.
  const [focusedId, setFocusedId] = useState<string>();
  const ids = products.flatMap(({ rows }) =>
    rows.flatMap(({ cells }) => columns.flatMap(({ id }) => cells.get(id)?.id ?? [])),
  );
  const tabStop = ids.find((id) => id === focusedId) ?? ids[0];

  const cell = (record: LiveRecord): JSX.Element => (
    <button
      type="button"
      class={record.sellableQuantity > 0 ? "cell" : "cell out"}
      tabIndex={record.id === tabStop ? 0 : -1}
      aria-expanded={record.id === chosenId}
      onClick={() => onChoose(record.id)}
      onFocus={() => setFocusedId(record.id)}
      onKeyDown={moveFocus}
    >
      {record.moved !== 0 && (
        // A new key makes a new element, which plays the animation again.
        <span key={record.computeTs} class={record.moved > 0 ? "flash up" : "flash down"} />
      )}
      <b>{record.sellableQuantity > 0 ? formatQuantity(record.sellableQuantity) : "Out"}</b>
      <Age of={record.computeTs} />
    </button>
  );

  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            <th scope="col" class="product">
              Product
            </th>
            <th scope="col" class="method">
              Method
            </th>
            {columns.map(({ id, name, isNetwork }) => (
              <th key={id} scope="col" class={isNetwork ? "network" : undefined}>
                {name}
                <small>{isNetwork ? "network" : "node"}</small>
              </th>
            ))}
          </tr>
        </thead>
        {products.map(({ productId, rows }) => (
          <tbody key={productId}>
            {rows.length === 0 && (
              <tr>
                <th scope="row" class="product">
                  {productId}
                </th>
                <td class="method" colSpan={columns.length + 1}>
                  No matching record
                </td>
              </tr>
            )}
            {rows.map(({ id, deliveryMethod, note, cells }, index) => (
              <tr key={id}>
                {index === 0 && (
                  <th scope="rowgroup" class="product" rowSpan={rows.length}>
                    {productId}
                  </th>
                )}
                <th scope="row" class="method">
                  {deliveryMethod}
                  {note && <small>{note}</small>}
                </th>
                {columns.map(({ id, isNetwork }) => {
                  const record = cells.get(id);
                  return (
                    <td key={id} class={isNetwork ? "network" : undefined}>
                      {record ? cell(record) : <span title="No record: unknown, not zero">–</span>}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}
