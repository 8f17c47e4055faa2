import { range } from "../data/catalogue.ts";
import { isLate } from "../data/events.ts";
import type { Entrant } from "../rounds.ts";
import { checkStored, type Server } from "../servers/server.ts";
import { buildRequest, type Connection, repeatFor } from "./connection.ts";

export interface Write {
  label: string;
  connections: number;
  events: number;
}

export const ONE_EVENT: Write = {
  label: "One event a mutation, 64 connections, events/s",
  connections: 64,
  events: 1,
};

export const BATCH: Write = {
  label: "80 events a mutation, 8 connections, events/s",
  connections: 8,
  events: 80,
};

export interface Mutations {
  /** Sends the ledger's next events, and gives how many were accepted. */
  send(connection: Connection): Promise<number>;
}

/** Builds `count` requests ahead of the clock. Any more are built as they are needed. */
export function prepareMutations(
  { api, ledger }: Server,
  events: number,
  count: number,
): Mutations {
  const build = (first: number): Buffer => {
    const json = ledger.eventsJson(first, events).join();
    return events === 1
      ? buildRequest(api.ingestEvent, `{"event":${json}}`)
      : buildRequest(api.ingestEvents, `{"events":[${json}]}`);
  };
  const start = ledger.next;
  const prepared = range(Math.ceil(count)).map((n) => build(start + n * events));
  return {
    async send(connection) {
      const first = ledger.take(events);
      const reply = await connection.send(prepared[(first - start) / events] ?? build(first));
      const accepted = api.acceptedIn(reply);
      let timely = 0;
      for (let event = first; event < first + events; event++) if (!isLate(event)) timely++;
      // It may be fewer: a timely event can be overtaken by one on another connection.
      if (!(accepted <= timely)) throw new Error(`Of ${timely} timely events: ${reply}`);
      return accepted;
    },
  };
}

export function writer(server: Server, { connections, events }: Write): Entrant {
  let bestRate = 0;
  const measure = async (seconds: number): Promise<number> => {
    const mutations = prepareMutations(server, events, bestRate * seconds * 1.5);
    const rate = await repeatFor(seconds, server.port, connections, async (connection) => {
      await mutations.send(connection);
    });
    bestRate = Math.max(bestRate, rate);
    await checkStored(server);
    return rate * events;
  };
  return { name: server.name, measure };
}
