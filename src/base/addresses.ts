import type { IncomingMessage } from "node:http";
import ipaddr from "ipaddr.js";

const PROXY_HEADER = /^(forwarded$|via$|x-real-ip$|x-forwarded-)/;

/** nginx's bare `proxy_pass` adds no header, but it speaks HTTP/1.0, as no browser or library does. */
export function isProxied({ httpVersion, headers }: IncomingMessage): boolean {
  return httpVersion !== "1.1" || Object.keys(headers).some((name) => PROXY_HEADER.test(name));
}

/** Takes an IP address, or a host name as a URL or the HOST setting has it. */
export function isLoopback(host: string): boolean {
  const bare = host.replace(/^\[|\]$/g, "").toLowerCase();
  if (bare === "127.0.0.1" || bare === "localhost" || bare.endsWith(".localhost")) return true;
  return ipaddr.isValid(bare) && ipaddr.process(bare).range() === "loopback";
}

/** Some proxies write an entry of X-Forwarded-For as `192.0.2.1:5000` or `[2001:db8::1]:5000`. */
export function withoutPort(entry: string): string {
  return /^\[(.+)\](?::\d+)?$/.exec(entry)?.[1] ?? /^([\d.]+):\d+$/.exec(entry)?.[1] ?? entry;
}

/** What counts as one client. An IPv6 subscriber has a whole /64 to pick addresses from. */
export function clientOf(address: string): string {
  if (!ipaddr.isValid(address)) return "unknown";
  const parsed = ipaddr.process(address);
  return "parts" in parsed ? `${parsed.parts.slice(0, 4).join(":")}::/64` : parsed.toString();
}
