import type { JSX } from "preact";
import { linkTo, type View } from "../../address.js";
import type { Grid } from "../../grid.js";
import { Cell } from "./cell.js";
import { useTabStop } from "./cell-button.js";

interface Props {
  grid: Grid;
  view: View;
}

export function ProductTable({ grid: { columns, products }, view }: Props): JSX.Element {
  const { search, method, cell: chosen } = view;
  const tabStop = useTabStop(
    products.flatMap(({ rows }) =>
      rows.flatMap(({ cells }) => columns.flatMap(({ id }) => cells.get(id)?.id ?? [])),
    ),
  );

  return (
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
            <th key={id} scope="col" class={isNetwork ? "location network" : "location"}>
              {isNetwork ? (
                name
              ) : (
                // Not a stop for Tab, since there may be 40. The Store tab leads to the same place.
                <a href={linkTo({ tab: "store", store: name, search, method })} tabIndex={-1}>
                  {name}
                </a>
              )}
              <small>{isNetwork ? "network" : "node"}</small>
            </th>
          ))}
        </tr>
      </thead>
      {products.map(({ productId, note: shared, rows }) => (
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
                  {shared && <small>{shared}</small>}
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
                    {record ? (
                      <Cell key={record.id} record={record} chosen={chosen} tabStop={tabStop} />
                    ) : (
                      <span title="No record: unknown, not zero">–</span>
                    )}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      ))}
    </table>
  );
}
