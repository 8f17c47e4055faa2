import pRetry from "p-retry";
import { messageOf, quote, StartupError } from "../errors.js";
import type { Report } from "../ingest/report.js";

/** With growing pauses, about a minute: long enough for a restart or a failover. */
const RETRIES = 16;
const REQUEST_TIMEOUT_MS = 60_000;

class TryAgain extends StartupError {}

/** Sends events to a running service's webhook. */
export class WebhookClient {
  private readonly url: URL;
  private reached = false;

  constructor(
    address: string,
    private readonly key: string | undefined,
  ) {
    if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
      throw new StartupError(`--url must be an http:// or https:// URL, but is ${quote(address)}.`);
    }
    this.url = new URL(address);
    if (this.url.username || this.url.password || /[^!-~]/.test(key ?? "")) {
      throw new StartupError("Give the key as FRESHSTOCK_KEY or --key, in ASCII without spaces.");
    }
    this.url.pathname = this.url.pathname.replace(/(\/graphql|\/events)?\/?$/, "/events");
  }

  /** `events` are JSON texts. A repeat is harmless, so this waits out a service that goes away. */
  send(events: Uint8Array[]): Promise<Report> {
    const items = events.flatMap((event, index) => [Buffer.from(index === 0 ? "[" : ","), event]);
    const body = events.length > 0 ? Buffer.concat([...items, Buffer.from("]")]) : "[]";
    return pRetry(() => this.post(body), {
      retries: RETRIES,
      minTimeout: 250,
      maxTimeout: 5_000,
      shouldRetry: ({ error }) => error instanceof TryAgain && this.reached,
    });
  }

  private async post(body: Buffer | string): Promise<Report> {
    const response = await fetch(this.url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        ...(this.key && { authorization: `Bearer ${this.key}` }),
      },
      body,
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    }).catch((error) => {
      throw new TryAgain(`Cannot reach ${this.url}: ${messageOf(error.cause ?? error)}`);
    });
    this.reached = true;

    type Reply = Partial<Report> & { errors?: { message: string }[] };
    const reply = (await response.json().catch(() => ({}))) as Reply | null;
    if (response.ok && reply?.results) return reply as Report;

    const why = reply?.errors?.[0]?.message ?? "It does not look like Freshstock.";
    const advice = response.status === 401 ? " Set FRESHSTOCK_KEY." : "";
    const Failure = [429, 502, 503, 504].includes(response.status) ? TryAgain : StartupError;
    throw new Failure(`${this.url} answered ${response.status}. ${why}${advice}`);
  }
}
