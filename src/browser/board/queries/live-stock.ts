import type { Client } from "graphql-ws";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Failure, watch } from "./connection.js";
import { type Availability, CHANGES, STOCK, type Stock } from "./operations.js";

export interface LiveStock {
  /** The products that `records` are of: the last ones asked for, until the next have arrived. */
  productIds: string[];
  /** Those retired since the snapshot are among them. */
  records: Availability[];
  /** Whether `records` are still for an earlier selection. */
  pending: boolean;
  failure?: Failure;
  /** How many products were asked for, where their records overflow a snapshot. */
  tooMany?: number;
}

/** Which of a product's records are wanted. What is left out matches all. */
export interface Selection {
  nodes?: string[];
  groups?: string[];
  filter?: { deliveryMethods: string[] };
}

type Drawn = Omit<LiveStock, "pending"> & { variablesJson?: string };

/** However fast updates come, the table is drawn no more often than this. */
const DRAW_MS = 200;
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 15_000;

export function byMethod(method: string): Selection {
  return method ? { filter: { deliveryMethods: [method] } } : {};
}

/** The selected records of some products: a snapshot, then each update. */
export function useLiveStock(
  client: Client | undefined,
  productIds: string[],
  selection: Selection,
): LiveStock {
  const [stock, setStock] = useState<Drawn>({ productIds: [], records: [] });
  const variablesJson = JSON.stringify({ productIds, ...selection });

  useEffect(() => {
    if (!client) return;
    const variables: { productIds: string[] } = JSON.parse(variablesJson);
    const { productIds } = variables;
    const records = new Map<string, Availability>();
    let timer: number | undefined;
    let stop = (): void => {};
    let hasSnapshot = false;
    let failures = 0;

    const draw = (): void => {
      timer = undefined;
      setStock({ productIds, records: [...records.values()], variablesJson });
    };
    const onChange = ({ availabilityChanged: { availability, cursor } }: Stock): void => {
      records.set(availability.id, availability);
      // Only the last item of a snapshot has a cursor, so half a snapshot is never drawn.
      if (!cursor) return;
      timer ??= setTimeout(draw, hasSnapshot ? DRAW_MS : 0);
      hasSnapshot = true;
      failures = 0;
    };
    const onFailure = (failure: Failure): void => {
      if (!failure.code) return;
      clearTimeout(timer);
      if (failure.limit === "snapshot") {
        setStock({
          productIds: [],
          records: [],
          failure,
          tooMany: productIds.length,
          variablesJson,
        });
        return;
      }
      setStock((last) => ({ ...last, failure }));
      timer = setTimeout(start, retryMs(failures++));
    };
    const start = (): void => {
      stop();
      timer = undefined;
      hasSnapshot = false;
      records.clear();
      if (productIds.length === 0) draw();
      else stop = watch(client, STOCK, variables, onChange, onFailure);
    };

    start();
    return () => {
      clearTimeout(timer);
      stop();
    };
  }, [client, variablesJson]);

  return { ...stock, pending: stock.variablesJson !== variablesJson };
}

/** Tells of each matching change, so that a query can be repeated then, and seldom otherwise. */
export function useChanges(
  client: Client | undefined,
  filter: object,
  onChange: (record: Availability) => void,
): void {
  const listener = useRef(onChange);
  listener.current = onChange;
  const filterJson = JSON.stringify(filter);

  useEffect(() => {
    if (!client) return;
    let timer: number;
    let stop: () => void;
    let failures = 0;
    const start = (): void => {
      stop = watch<Stock>(
        client,
        CHANGES,
        JSON.parse(filterJson),
        ({ availabilityChanged }) => listener.current(availabilityChanged.availability),
        ({ code }) => {
          stop();
          if (code) timer = setTimeout(start, retryMs(failures++));
        },
      );
    };
    start();
    return () => {
      clearTimeout(timer);
      stop();
    };
  }, [client, filterJson]);
}

function retryMs(failures: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS);
}
