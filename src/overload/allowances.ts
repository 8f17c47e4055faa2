import { RateLimiterMemory } from "rate-limiter-flexible";
import { ServiceError } from "../base/errors.js";
import { COST } from "./cost.js";
import { Meter } from "./meter.js";
import type { Release, Semaphore } from "./semaphore.js";

export interface AllowanceOptions {
  /** 0 turns the limit off. */
  requestsPerMinute: number;
  socketsPerClient: number;
}

/** A client that has spent this part of its minute's allowance is slowed down. */
const HEAVY_SHARE = 1 / 4;
const UNMETERED = new Meter();
/** How long a client that holds all of its sockets is asked to wait. */
const SOCKET_RETRY_SECONDS = 5;

/** LIMIT_EXCEEDED for a client that has used its allowance, which a later request may find free. */
export class RateLimited extends ServiceError {
  constructor(
    message: string,
    readonly retryAfterSeconds: number,
  ) {
    super("LIMIT_EXCEEDED", message);
  }
}

/** What one anonymous client may use of this replica. Null stands for a caller with no such limits. */
export class Allowances {
  private readonly spent: RateLimiterMemory;
  private readonly sockets = new Map<string, number>();

  constructor(
    private readonly options: AllowanceOptions,
    private readonly lookups: Semaphore,
  ) {
    const points = options.requestsPerMinute * COST.request;
    this.spent = new RateLimiterMemory({ points, duration: 60 });
  }

  async countRequest(client: string | null): Promise<void> {
    if (client !== null) await this.spend(client, COST.request, 0);
  }

  /** For one operation, which has been counted as a request. */
  meter(client: string | null, hasLeft: () => boolean): Meter {
    if (client === null) return UNMETERED;
    return new Meter({
      acquire: (lookups) => this.lookups.acquire(lookups, client),
      spend: (lookups, own) => this.spend(client, lookups, own),
      isHeavy: async () =>
        ((await this.spent.get(client))?.consumedPoints ?? 0) > this.spent.points * HEAVY_SHARE,
      hasLeft,
    });
  }

  /** Counts an open socket until the result is first called. */
  countSocket(client: string | null): Release {
    if (client === null) return () => {};
    const count = (this.sockets.get(client) ?? 0) + 1;
    const limit = this.options.socketsPerClient;
    if (count > limit) {
      const message = `The limit for sockets without credentials from one address is ${limit}.`;
      throw new RateLimited(message, SOCKET_RETRY_SECONDS);
    }
    this.sockets.set(client, count);
    let counted = true;
    return () => {
      if (!counted) return;
      counted = false;
      const left = (this.sockets.get(client) ?? 1) - 1;
      if (left > 0) this.sockets.set(client, left);
      else this.sockets.delete(client);
    };
  }

  private async spend(client: string, lookups: number, own: number): Promise<void> {
    const limit = this.options.requestsPerMinute;
    if (limit === 0) return;
    const { consumedPoints, msBeforeNext } = await this.spent.penalty(client, lookups);
    if (consumedPoints - own > limit * COST.request) {
      const message = `The limit for requests a minute without credentials is ${limit}. A large one counts as several.`;
      throw new RateLimited(message, Math.ceil(msBeforeNext / 1000));
    }
  }
}
