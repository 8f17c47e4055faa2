import type { Client } from "graphql-ws";
import { useEffect, useState } from "preact/hooks";
import { type Failure, watch } from "./connection.js";
import { type Availability, STOCK, type Stock } from "./operations.js";

export interface LiveRecord extends Availability {
  /** How far its last push moved the figure. 0 for a snapshot's record. */
  moved: number;
}

export interface LiveStock {
  /** The products that `records` are of: the last ones asked for, until the next have arrived. */
  productIds: string[];
  records: LiveRecord[];
  failure?: Failure;
  /** How many products were asked for, where their records overflow a snapshot. */
  tooMany?: number;
}

/** However fast updates come, the table is drawn no more often than this. */
const DRAW_MS = 200;
const RETRY_MS = 3_000;

/** The records of some products, at one location if it is given: a snapshot, then each update. */
export function useLiveStock(
  client: Client | undefined,
  productIds: string[],
  location: string | undefined,
): LiveStock {
  const [stock, setStock] = useState<LiveStock>({ productIds: [], records: [] });
  const productsJson = JSON.stringify(productIds);

  useEffect(() => {
    if (!client) return;
    const productIds: string[] = JSON.parse(productsJson);
    const variables = { productIds, locations: location === undefined ? null : [location] };
    const records = new Map<string, LiveRecord>();
    let timer: number | undefined;
    let stop = (): void => {};

    const draw = (): void => {
      timer = undefined;
      setStock({ productIds, records: [...records.values()] });
    };
    const onChange = ({ availabilityChanged: change }: Stock): void => {
      const { availability, previousSellableQuantity: previous, cursor } = change;
      const moved = previous === null ? 0 : availability.sellableQuantity - previous;
      records.set(availability.id, { ...availability, moved });
      // Only the last item of a snapshot has a cursor, so half a snapshot is never drawn.
      if (cursor) timer ??= setTimeout(draw, previous === null ? 0 : DRAW_MS);
    };
    const onFailure = (failure: Failure): void => {
      if (!failure.code) return;
      clearTimeout(timer);
      if (failure.code === "LIMIT_EXCEEDED" && failure.message.includes("snapshot")) {
        setStock({ productIds: [], records: [], tooMany: productIds.length });
        return;
      }
      setStock((last) => ({ ...last, failure }));
      timer = setTimeout(start, RETRY_MS);
    };
    const start = (): void => {
      stop();
      timer = undefined;
      records.clear();
      // An empty snapshot sends nothing, so where one is possible it is drawn beforehand.
      if (productIds.length === 0 || location !== undefined) draw();
      if (productIds.length > 0) stop = watch(client, STOCK, variables, onChange, onFailure);
    };

    start();
    return () => {
      clearTimeout(timer);
      stop();
    };
  }, [client, productsJson, location]);

  return stock;
}
