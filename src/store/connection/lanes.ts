import { hasCode, TimedOut } from "../../base/errors.js";
import { Semaphore } from "../../overload/semaphore.js";
import type { Sql } from "../sql.js";
import type { Database } from "./database.js";

export type Queryable = Pick<Database, "query">;
export type Readable = Pick<Database, "query" | "snapshot">;

/** The pool for queries, shared out so that slow reads cannot take what quick ones need. */
export interface Lanes {
  /** For a few products, by their keys. It may use the whole pool. */
  lookups: Readable;
  /** For other reads whose work is in proportion to what they ask for. Half of the pool. */
  pages: Lane;
  /** For filters that no index serves. A quarter of the pool. */
  scans: Lane;
}

export function createLanes(database: Database, poolSize: number, timeoutMs: number): Lanes {
  const lane = (share: number): Lane =>
    new Lane(database, Math.max(1, Math.floor(poolSize * share)), timeoutMs);
  return { lookups: database, pages: lane(1 / 2), scans: lane(1 / 4) };
}

/** Runs a few statements at once. One that waits or runs for too long fails as TimedOut. */
export class Lane implements Readable {
  private readonly permits: Semaphore;

  constructor(
    private readonly database: Database,
    connections: number,
    readonly timeoutMs: number,
  ) {
    this.permits = new Semaphore(connections, { maxWaitMs: timeoutMs });
  }

  query<Row>(sql: Sql): Promise<Row[]> {
    return this.run(() => this.database.query<Row>(sql));
  }

  snapshot<T>(work: (snapshot: Queryable) => Promise<T>): Promise<T> {
    return this.run(() => this.database.snapshot(work));
  }

  private run<T>(read: () => Promise<T>): Promise<T> {
    return this.permits.run(() => {
      const started = performance.now();
      return read().catch((error) => {
        // Told by the clock, since the server and the pool each end such a read in their own way.
        const ranOut = performance.now() - started > this.timeoutMs * 0.9;
        if (!ranOut || !hasCode(error, "UNAVAILABLE")) throw error;
        const message = "The read took too long. Try again, or name some products or locations.";
        throw new TimedOut(message, { cause: error.cause });
      });
    });
  }
}
