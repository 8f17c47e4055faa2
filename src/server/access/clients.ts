import type { IncomingMessage } from "node:http";
import proxyAddr from "proxy-addr";
import { clientOf, isLoopback, isProxied, withoutPort } from "../../base/addresses.js";

/** Who sent a request, or null for a direct local caller, which is exempt from a client's limits. */
export type ClientOf = (request: IncomingMessage) => string | null;

export function clientsBehind(trustedProxies: string[]): ClientOf {
  const isTrusted = proxyAddr.compile(trustedProxies);
  const trust = (entry: string, hop: number): boolean => isTrusted(withoutPort(entry), hop);
  return (request) => {
    if (isLoopback(request.socket.remoteAddress ?? "") && !isProxied(request)) return null;
    return clientOf(withoutPort(proxyAddr(request, trust) ?? ""));
  };
}
