import type { IncomingMessage } from "node:http";
import proxyAddr from "proxy-addr";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { clientOf, isLoopback, isProxied, withoutPort } from "../../base/addresses.js";
import { ServiceError } from "../../base/errors.js";
import { checkLimit } from "../../base/limits.js";
import type { ClientLimitOptions } from "../../config/access.js";
import { MAX_WAIT_MS } from "../../overload/capacity.js";
import { COST, MAX_LOOKUPS_IN_FLIGHT, Meter } from "../../overload/meter.js";
import { ClientSemaphores } from "../../overload/semaphore.js";

/** A client that has spent this part of its minute's allowance is slowed down. */
const HEAVY_SHARE = 1 / 4;

export class RateLimited extends ServiceError {
  constructor(
    limit: number,
    readonly retryAfterSeconds: number,
  ) {
    super(
      "LIMIT_EXCEEDED",
      `The limit for requests a minute without credentials is ${limit}. A large one counts as several.`,
    );
  }
}

/** What one anonymous client may use of this replica. A direct local caller is exempt. */
export class ClientLimits {
  private readonly trust: (address: string, hop: number) => boolean;
  private readonly lookups: RateLimiterMemory;
  private readonly reads = new ClientSemaphores(MAX_LOOKUPS_IN_FLIGHT, MAX_WAIT_MS);
  private readonly sockets = new Map<string, number>();

  constructor(private readonly options: ClientLimitOptions) {
    const isTrusted = proxyAddr.compile(options.trustedProxies);
    this.trust = (entry, hop) => isTrusted(withoutPort(entry), hop);
    const points = options.requestsPerMinute * COST.request;
    this.lookups = new RateLimiterMemory({ points, duration: 60 });
  }

  /** Who sent a request, or null where it is exempt. */
  clientOf(request: IncomingMessage): string | null {
    if (isLoopback(request.socket.remoteAddress ?? "") && !isProxied(request)) return null;
    return clientOf(withoutPort(proxyAddr(request, this.trust) ?? ""));
  }

  async countRequest(client: string | null): Promise<void> {
    if (client !== null) await this.spend(client, COST.request, 0);
  }

  /** For one operation, which has been counted as a request. */
  meter(client: string | null, hasLeft: () => boolean): Meter {
    if (client === null) return new Meter();
    return new Meter({
      client,
      reads: this.reads,
      spend: (lookups, own) => this.spend(client, lookups, own),
      isHeavy: async () =>
        ((await this.lookups.get(client))?.consumedPoints ?? 0) > this.lookups.points * HEAVY_SHARE,
      hasLeft,
    });
  }

  /** Counts an open socket, and returns the function that uncounts it. */
  countSocket(client: string | null): () => void {
    if (client === null) return () => {};
    const count = (this.sockets.get(client) ?? 0) + 1;
    checkLimit(
      "sockets without credentials from one address",
      count,
      this.options.socketsPerClient,
    );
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
    const { consumedPoints, msBeforeNext } = await this.lookups.penalty(client, lookups);
    if (consumedPoints - own > limit * COST.request) {
      throw new RateLimited(limit, Math.ceil(msBeforeNext / 1000));
    }
  }
}
