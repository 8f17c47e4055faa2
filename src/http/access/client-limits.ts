import type { IncomingMessage } from "node:http";
import proxyAddr from "proxy-addr";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { ServiceError } from "../../errors.js";
import { checkLimit } from "../../limits.js";
import { clientOf, isLoopback, isProxied, withoutPort } from "./addresses.js";

export interface ClientLimitOptions {
  /** Addresses and ranges of the proxies whose X-Forwarded-For is believed. */
  trustedProxies: string[];
  /** 0 turns the limit off. */
  requestsPerMinute: number;
  socketsPerClient: number;
}

export class RateLimited extends ServiceError {
  constructor(
    limit: number,
    readonly retryAfterSeconds: number,
  ) {
    super("LIMIT_EXCEEDED", `The limit for requests a minute without credentials is ${limit}.`);
  }
}

/** What one anonymous client may use of this replica. A direct local caller is exempt. */
export class ClientLimits {
  private readonly trust: (address: string, hop: number) => boolean;
  private readonly requests: RateLimiterMemory;
  private readonly sockets = new Map<string, number>();

  constructor(private readonly options: ClientLimitOptions) {
    const isTrusted = proxyAddr.compile(options.trustedProxies);
    this.trust = (entry, hop) => isTrusted(withoutPort(entry), hop);
    this.requests = new RateLimiterMemory({ points: options.requestsPerMinute, duration: 60 });
  }

  /** Who sent a request, or null where it is exempt. */
  clientOf(request: IncomingMessage): string | null {
    if (isLoopback(request.socket.remoteAddress ?? "") && !isProxied(request)) return null;
    return clientOf(withoutPort(proxyAddr(request, this.trust) ?? ""));
  }

  async countRequest(client: string | null): Promise<void> {
    const limit = this.options.requestsPerMinute;
    if (client === null || limit === 0) return;
    await this.requests.consume(client).catch(({ msBeforeNext }: { msBeforeNext: number }) => {
      throw new RateLimited(limit, Math.ceil(msBeforeNext / 1000));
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
}
