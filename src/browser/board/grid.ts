import { describeQualifiers, locationOf, qualifiers } from "./format.js";
import type { LiveStock } from "./queries/live-stock.js";
import type { Availability, RecordKey } from "./queries/operations.js";

export interface Column {
  id: string;
  name: string;
  isNetwork: boolean;
}

/** One delivery method, unit, class, segment and tenant. So a cell is one record, never a sum. */
export interface Row {
  id: string;
  deliveryMethod: string;
  /** The qualifiers that tell it from its product's other rows. */
  note: string;
  cells: Map<string, Availability>;
}

export interface Product {
  productId: string;
  /** The qualifiers that all its rows share. */
  note: string;
  rows: Row[];
}

export interface Grid {
  columns: Column[];
  /** How many locations there are, of which `columns` may be only some. */
  locationCount: number;
  products: Product[];
}

const MAX_COLUMNS = 40;
const { compare } = new Intl.Collator(undefined, { numeric: true });

/** Lays records out as products against locations, networks first. The chosen cell has a column. */
export function toGrid(stock: LiveStock, chosen: RecordKey | null): Grid {
  const columns = new Map<string, Column>();
  const byProduct = new Map(stock.productIds.map((id): [string, Availability[]] => [id, []]));
  for (const record of stock.records) {
    if (record.retired) continue;
    const id = columnId(record);
    columns.set(id, { id, name: locationOf(record), isNetwork: record.shipNode === null });
    byProduct.get(record.productId)?.push(record);
  }
  const chosenId = chosen && columnId(chosen);
  return {
    columns: [...columns.values()]
      .sort(byId)
      .filter(({ id }, index) => index < MAX_COLUMNS || id === chosenId),
    locationCount: columns.size,
    products: [...byProduct].map(([productId, records]) => toProduct(productId, records)),
  };
}

function toProduct(productId: string, records: Availability[]): Product {
  const differing = qualifiers().filter((name) =>
    records.some((record) => record[name] !== records[0]?.[name]),
  );
  const rows = new Map<string, Row>();
  for (const record of records) {
    const { deliveryMethod } = record;
    // No id holds a control character.
    const id = [deliveryMethod, ...differing.map((name) => record[name])].join("\n");
    const row = rows.get(id) ?? {
      id,
      deliveryMethod,
      note: describeQualifiers(record, differing),
      cells: new Map(),
    };
    rows.set(id, row);
    row.cells.set(columnId(record), record);
  }
  const shared = qualifiers().filter((name) => !differing.includes(name));
  const note = records[0] ? describeQualifiers(records[0], shared) : "";
  return { productId, note, rows: [...rows.values()].sort(byId) };
}

/** A node and a network may have the same name. */
function columnId(record: RecordKey): string {
  return `${record.shipNode === null ? "network" : "node"} ${locationOf(record)}`;
}

function byId(a: { id: string }, b: { id: string }): number {
  return compare(a.id, b.id);
}
