import { setTimeout as sleep } from "node:timers/promises";
import { productId, productOf } from "../data/catalogue.ts";
import { percentile } from "../report.ts";
import type { Entrant } from "../rounds.ts";
import { checkStored, type Server } from "../servers/server.ts";
import type { Audience } from "./audience.ts";
import { type Connection, onConnections, repeatFor, secondsSince } from "./connection.ts";
import { prepareMutations } from "./writes.ts";

const WRITERS = 8;
/** Enough to keep a server busy, without burying it in updates that it has yet to push. */
const MAX_MESSAGES_OWED = 10_000;
const PACED_CONNECTIONS = 128;

/** Messages a second, from one-event mutations that come as fast as their pushes are delivered. */
export function broadcaster(server: Server, audience: Audience): Entrant {
  const measure = async (seconds: number): Promise<number> => {
    const publish = publisher(server, audience, seconds * 1_000);
    const [before, startedAt] = [audience.received, performance.now()];
    await repeatFor(seconds, server.port, WRITERS, async (connection) => {
      await publish(connection);
      await audience.untilOwedAtMost(MAX_MESSAGES_OWED);
    });
    await audience.checkDelivered();
    const rate = (audience.received - before) / secondsSince(startedAt);
    await checkStored(server);
    return rate;
  };
  return { name: server.name, measure };
}

/**
 * The 99th percentile of the milliseconds to a push, at a steady rate of one-event mutations.
 * Each is timed from when it was due, so a server that holds up the sender gains nothing.
 */
export function pushTimer(server: Server, audience: Audience, eventsASecond: number): Entrant {
  const measure = async (seconds: number): Promise<number> => {
    const count = Math.ceil(seconds * eventsASecond);
    const publish = publisher(server, audience, count);
    const [first, startAt] = [server.ledger.next, performance.now() + 200];
    const dueAt = (n: number): number => startAt + (n * 1000) / eventsASecond;
    const delays: number[] = [];
    audience.onPush = (event) => delays.push(performance.now() - dueAt(event - first));

    let claimed = 0;
    await onConnections(server.port, PACED_CONNECTIONS, async (connection) => {
      while (claimed < count) {
        const due = dueAt(claimed++);
        while (performance.now() < due) await sleep(Math.max(1, due - performance.now()));
        await publish(connection);
      }
    });
    await audience.checkDelivered();
    await checkStored(server);
    return percentile(delays, 0.99);
  };
  return { name: server.name, measure };
}

function publisher(
  server: Server,
  audience: Audience,
  count: number,
): (connection: Connection) => Promise<void> {
  const mutations = prepareMutations(server, 1, count);
  return async (connection) => {
    const event = server.ledger.next;
    if ((await mutations.send(connection)) === 0) return;
    audience.expect(productId(productOf(server.ledger.recordOf(event))), event);
  };
}
