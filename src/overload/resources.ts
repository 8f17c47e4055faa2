import { KiB, LIMITS, MiB } from "../base/limits.js";
import { Budget } from "./budget.js";
import { Semaphore } from "./semaphore.js";

/** Each is a label of `freshstock_held_bytes`. */
export type Budgets = Record<
  "writes" | "requests" | "subscriptions" | "pages" | "backlogs" | "unsent",
  Budget
>;

export type Permits = Record<
  | "gunzips"
  | "largeWrites"
  | "largeReplies"
  | "lookups"
  | "channelLookups"
  | "channelSums"
  | "quickBacklogs"
  | "scanBacklogs"
  | "largeBacklogs",
  Semaphore
>;

/** What all of a replica's clients compete for, apart from the database's pool. */
export interface Resources {
  budgets: Budgets;
  permits: Permits;
}

export const MAX_WAIT_MS = 30_000;
/** What one anonymous client may have in the shared queues at once. A page of 48 sums fits. */
export const MAX_LOOKUPS_IN_FLIGHT = 1_000;

export function createBudgets(maxSockets: number): Budgets {
  return {
    // The bodies of writes, from their headers until their reply.
    writes: new Budget(96 * MiB, 1_000),
    // The same for other requests, with their documents and variables once they are parsed.
    requests: new Budget(64 * MiB, 1_000),
    subscriptions: new Budget(Math.max(64 * MiB, maxSockets * 16 * KiB)),
    // Rows that are read and not yet in a reply.
    pages: new Budget(32 * MiB),
    // Rows that are read and not yet pushed.
    backlogs: new Budget(64 * MiB, 2_000),
    // Replies and pushes that their clients have not yet read.
    unsent: new Budget(64 * MiB, 2_000, 128 * MiB),
  };
}

export function createPermits(readTimeoutMs: number): Permits {
  const [wait, waitToRead] = [{ maxWaitMs: MAX_WAIT_MS }, { maxWaitMs: readTimeoutMs }];
  return {
    // zlib's own memory is in no budget, and its threads are shared with files and DNS.
    gunzips: new Semaphore(3),
    // In bytes. The other bodies wait unread, or at least unparsed.
    largeWrites: new Semaphore(LIMITS.requestBytes, wait),
    largeReplies: new Semaphore(2, { ...wait, perClient: 1 }),
    lookups: new Semaphore(Number.POSITIVE_INFINITY, { ...wait, perClient: MAX_LOOKUPS_IN_FLIGHT }),
    // Statements in flight, and so rows in memory. Look-ups do not wait behind sums.
    channelLookups: new Semaphore(4, waitToRead),
    channelSums: new Semaphore(2, waitToRead),
    // Bounds what is read past the budget, and leaves connections for queries in a reconnect wave.
    quickBacklogs: new Semaphore(3),
    scanBacklogs: new Semaphore(1, waitToRead),
    // With no deadline, so that a wave of large snapshots is served in turn.
    largeBacklogs: new Semaphore(1),
  };
}
