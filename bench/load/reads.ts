import { NODES, productId, range, shipNode } from "../data/catalogue.ts";
import { draw } from "../data/events.ts";
import type { Entrant } from "../rounds.ts";
import { checkStored, recordsIn, type Server } from "../servers/server.ts";
import { buildRequest, repeatFor } from "./connection.ts";

export interface Read {
  label: string;
  connections: number;
  query(server: Server): string;
  /** Its variables. Each record in the reply must have these values. */
  by: ("productId" | "shipNode")[];
  records: number;
}

export const ONE_RECORD: Read = {
  label: "One record, 64 connections, requests/s",
  connections: 64,
  query: ({ api }) => api.oneRecord,
  by: ["productId", "shipNode"],
  records: 1,
};

export const ONE_PRODUCT: Read = {
  label: "One product's 50 nodes, 32 connections, requests/s",
  connections: 32,
  query: ({ api }) => api.oneProduct,
  by: ["productId"],
  records: NODES,
};

const REQUESTS_A_ROUND = 50_000;
/** Every reply is checked for errors and for what it is about. Parsing them all would cost too much. */
const PARSE_EVERY = 50;

export function reader(server: Server, read: Read): Entrant {
  const { name, ledger, port } = server;
  let sent = 0;
  const prepare = (n: number): { request: Buffer; marks: string[] } => {
    const key = {
      productId: productId(draw(5, sent + n, ledger.products)),
      shipNode: shipNode(draw(6, sent + n, NODES)),
    };
    const request = buildRequest(read.query(server), JSON.stringify(key, read.by));
    return { request, marks: read.by.map((field) => key[field]) };
  };

  const measure = async (seconds: number): Promise<number> => {
    const prepared = range(REQUESTS_A_ROUND).map(prepare);
    const rate = await repeatFor(seconds, port, read.connections, async (connection) => {
      const n = sent++;
      const { request, marks } = prepared[n % REQUESTS_A_ROUND] ?? prepare(n);
      const reply = await connection.send(request);
      if (marks.some((mark) => occurrences(mark, reply) !== read.records)) {
        throw new Error(`Expected ${read.records} records of ${marks}: ${reply.slice(0, 500)}`);
      }
      if (n % PARSE_EVERY === 0) ledger.checkRecords(recordsIn(reply), read.records);
    });
    await checkStored(server);
    return rate;
  };
  return { name, measure };
}

function occurrences(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + mark.length)) count++;
  return count;
}
