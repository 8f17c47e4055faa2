import { KiB, LIMITS, MiB } from "../base/limits.js";
import { ByteBudget } from "./byte-budget.js";
import { ClientSemaphores, Semaphore } from "./semaphore.js";

/** What one replica holds for its clients, apart from the write queue and the feed's queues. */
export interface Capacity {
  budgets: Record<BudgetName, ByteBudget>;
  /** A place for each operation that is building a large reply. */
  largeReplies: Semaphore;
  /** An anonymous client may have or await one of those at a time. */
  largeRepliesOfClient: ClientSemaphores;
}

export type BudgetName = "writes" | "requests" | "subscriptions" | "pages" | "backlogs" | "unsent";

/** A sender or reader shows that it is not stalled by moving this much within a grace period. */
export const PROGRESS_BYTES = 512 * KiB;
export const MAX_WAIT_MS = 30_000;

export function createCapacity(maxSockets: number): Capacity {
  return {
    budgets: {
      // The bodies of writes, from their headers until their reply.
      writes: new ByteBudget(3 * LIMITS.requestBytes, 1_000),
      // The same for other requests, with their documents and variables once they are parsed.
      requests: new ByteBudget(64 * MiB, 1_000),
      subscriptions: new ByteBudget(Math.max(64 * MiB, maxSockets * 16 * KiB)),
      // Rows that are read and not yet in a reply.
      pages: new ByteBudget(32 * MiB),
      // Rows that are read and not yet pushed.
      backlogs: new ByteBudget(64 * MiB, 2_000),
      // Replies and pushes that their clients have not yet read.
      unsent: new ByteBudget(64 * MiB, 2_000, 128 * MiB),
    },
    largeReplies: new Semaphore(2, MAX_WAIT_MS),
    largeRepliesOfClient: new ClientSemaphores(1, MAX_WAIT_MS),
  };
}
