/** Finds what became of an event. No index serves its id, so the log is searched a stretch at a time. */
import type { Client } from "graphql-ws";
import type { DeadLetter } from "./admin-operations.js";
import { EVENT_CHANGES, EVENT_LETTERS, type EventChange } from "./channel-operations.js";
import { request } from "./connection.js";
import type { Page } from "./operations.js";
import { readPage } from "./paging.js";

export interface EventQuery {
  eventId: string;
  /** With it, an index serves the whole log. */
  productIds: string[] | null;
  after: string | null;
}

export interface Stretch {
  changes: EventChange[];
  /** Set where older changes are left: where to go on from, and when the newest of them was accepted. */
  rest?: { after: string | null; acceptedAt: string };
}

const MAX_FOUND = 20;
/** The service looks through 100,000 changes for each. */
const MAX_REQUESTS = 10;

/** It goes from the newest change towards the oldest, and stops at the first request that finds any. */
export async function searchLog(
  client: Client,
  query: EventQuery,
  signal: AbortSignal,
): Promise<Stretch> {
  const read = async (variables: object): Promise<Page<EventChange>> =>
    (await request<{ changes: Page<EventChange> }>(client, EVENT_CHANGES, variables)).changes;
  let changes: EventChange[] = [];
  let { after } = query;
  for (let sent = 0; sent < MAX_REQUESTS && changes.length === 0 && !signal.aborted; sent++) {
    const { items, pageInfo } = await read({ ...query, after, first: MAX_FOUND });
    if (!pageInfo.hasNextPage) return { changes: items };
    [changes, after] = [items, pageInfo.endCursor];
  }
  const [next] = (await read({ after, first: 1 })).items;
  return { changes, rest: next && { after, acceptedAt: next.availability.acceptedAt } };
}

export function searchLetters(
  client: Client,
  { eventId }: { eventId: string },
  signal: AbortSignal,
): Promise<Page<DeadLetter>> {
  return readPage(client, EVENT_LETTERS, { eventId, first: MAX_FOUND }, signal);
}
