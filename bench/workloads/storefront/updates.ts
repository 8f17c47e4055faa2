/** Events for the summed products. Each changes its product's answer, and that answer says which it was. */
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../data/catalogue.ts";
import { draw } from "../../data/events.ts";
import { buildRequest, type Connection, onConnections, repeatFor } from "../../load/connection.ts";
import { BATCH } from "../../load/writes.ts";
import type { Entrant } from "../../rounds.ts";
import { query } from "../../servers/postgres.ts";
import { ask, type Server } from "../../servers/server.ts";
import { SUM_STEP } from "./questions.ts";
import { idOf, KEY, nodeId, quantityAt, type Shop, SUMMED, stockEvent } from "./shop.ts";

export interface Update {
  productId: string;
  /** It rises with each event. Where that is at node 0, it is the answer's number of SUM_STEPs. */
  serial: number;
}

const MUTATIONS_A_SECOND = 50;
let serial = 0;

/** Sends `rate` events a second until `work` ends, and tells of each as it is acknowledged. */
export async function whileUpdating<T>(
  shop: Shop,
  server: Server,
  rate: number,
  work: () => Promise<T>,
  onAcknowledged = (_update: Update): void => {},
): Promise<T> {
  let isDone = false;
  let sent = 0;
  const startedAt = performance.now();
  const sending = onConnections(server.port, 8, async (connection) => {
    for (;;) {
      await sleep(
        Math.max(0, startedAt + (sent++ * 1000) / MUTATIONS_A_SECOND - performance.now()),
      );
      if (isDone) return;
      (await send(shop, server, connection, rate / MUTATIONS_A_SECOND, 1)).forEach(onAcknowledged);
    }
  });
  const working = work().finally(() => {
    isDone = true;
  });
  return (await Promise.all([working, sending]))[0];
}

/** Events at any node of any summed product, as fast as they are taken. */
export function flooding(name: string, shop: Shop, server: Server): Entrant {
  const measure = async (seconds: number): Promise<number> => {
    // A page's first change after a checkpoint costs the most, so every round starts at one.
    await query(shop.databaseUrl, "CHECKPOINT");
    const rate = await repeatFor(seconds, server.port, BATCH.connections, async (connection) => {
      await send(shop, server, connection, BATCH.events, SUMMED.locations);
    });
    return rate * BATCH.events;
  };
  return { name, measure };
}

/** Resolves once every channel's stored answers allow for all that was acknowledged. */
export async function caughtUp({ port }: Server): Promise<void> {
  const isBehind = async (): Promise<boolean> =>
    /"complete":false|"behindSeconds":(?!0\})/.test(
      await ask(port, "{ channels { complete behindSeconds } }", "{}"),
    );
  while (await isBehind()) await sleep(50);
}

async function send(
  { blocks }: Shop,
  { api }: Server,
  connection: Connection,
  count: number,
  nodes: number,
): Promise<Update[]> {
  const updates = range(count).map(() => {
    const [product, node] = [draw(13, ++serial, SUMMED.products), draw(14, serial, nodes)];
    const productId = idOf(SUMMED, draw(15, serial, blocks), product);
    const quantity = quantityAt(SUMMED, product, node) + (node === 0 ? serial * SUM_STEP : 0);
    return {
      productId,
      serial,
      event: stockEvent(serial, quantity, { productId, shipNode: nodeId(node) }),
    };
  });
  const variables = `{"events":[${updates.map(({ event }) => event)}]}`;
  const reply = await connection.send(buildRequest(api.ingestEvents, variables, KEY));
  // A few are overtaken by a later one on another connection.
  if (!(api.acceptedIn(reply) >= count / 2 - 1)) throw new Error(`Too few were accepted: ${reply}`);
  return updates;
}
