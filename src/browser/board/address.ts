/** The view lives in the address, so that a reload, Back and a shared link all keep it. */
import { useEffect, useState } from "preact/hooks";
import { KEY_FIELDS, type RecordKey } from "./queries/operations.js";

const DEFAULTS = {
  /** "products", "store", "channels" or "operations". */
  tab: "products",
  search: "",
  location: "",
  method: "",
  store: "",
  /** Which of a store's records: "all", "out", "low", "unknown" or "stale". */
  show: "all",
  lowAt: "5",
  staleHours: "24",
  cause: "",
  channel: "",
  /** The store whose answers a channel shows, or none for shipping. */
  pickup: "",
  level: "",
  /** The product that is explained. */
  product: "",
  /** The event that is looked for, and its product if that is known. */
  event: "",
  eventProduct: "",
};
type Setting = keyof typeof DEFAULTS;
const SETTINGS = Object.keys(DEFAULTS) as Setting[];

export interface View extends Record<Setting, string> {
  /** The `after` of each page past the first, up to the one on screen. */
  cursors: string[];
  cell: RecordKey | null;
}

export function useView(): View {
  const [view, setView] = useState(readView);
  useEffect(() => {
    const update = (): void => setView(readView());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return view;
}

/** Changes the view. With `replace`, Back skips the one that is left. */
export function navigate(change: Partial<View>, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", linkTo({ ...readView(), ...change }));
  dispatchEvent(new Event("hashchange"));
}

/** Changes what is listed, which starts from its first page, with no cell chosen. */
export function refine(change: Partial<View>, replace = false): void {
  navigate({ cursors: [], cell: null, ...change }, replace);
}

/** It is all in the fragment, where a long trail of cursors meets no server's limit. */
export function linkTo(view: Partial<View>): string {
  const parameters = new URLSearchParams();
  for (const name of SETTINGS) {
    const value = view[name];
    if (value && value !== DEFAULTS[name]) parameters.set(name, value);
  }
  for (const cursor of view.cursors ?? []) parameters.append("after", cursor);
  for (const field of KEY_FIELDS) {
    const value = view.cell?.[field];
    if (value) parameters.set(field, value);
  }
  return `#${parameters}`;
}

function readView(): View {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const settings = SETTINGS.map((name) => [name, parameters.get(name) ?? DEFAULTS[name]]);
  const cell = Object.fromEntries(KEY_FIELDS.map((field) => [field, parameters.get(field)]));
  const isWhole =
    cell.productId && cell.deliveryMethod && (cell.shipNode || cell.distributionGroupId);
  return {
    ...Object.fromEntries(settings),
    cursors: parameters.getAll("after"),
    cell: isWhole ? cell : null,
  };
}
