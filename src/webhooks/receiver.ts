import { createHmac } from "node:crypto";
import { once } from "node:events";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { messageOf } from "../base/errors.js";
import { KiB } from "../base/limits.js";
import { VERSION } from "../base/package-files.js";
import type { Message } from "./message.js";

export interface Failure {
  /** Null where there was no answer. */
  status: number | null;
  /** It holds nothing of the URL but its host, and no text of the receiver's. */
  error: string;
  /** What the receiver asked for. 0 or less asks for no wait. */
  retryAfterMs: number;
}

/** Less than servers commonly allow, so that a request never meets a connection that is closing. */
const IDLE_CONNECTION_MS = 1_500;
/** A reply's body is read only so that its connection can be used again. */
const MAX_REPLY_BYTES = 64 * KiB;

/** Posts messages to one URL, one at a time, signed as Standard Webhooks specifies. */
export class Receiver {
  private readonly client: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly keys: Buffer[];
  private lastRequest: ClientRequest | undefined;

  constructor(
    private readonly url: URL,
    secrets: string[],
    private readonly timeoutMs: number,
  ) {
    this.client = url.protocol === "https:" ? https : http;
    this.agent = new this.client.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
    this.keys = secrets.map((secret) => Buffer.from(secret.replace("whsec_", ""), "base64"));
  }

  /** Null where the receiver took it. */
  async send(message: Message): Promise<Failure | null> {
    const deadline = AbortSignal.timeout(this.timeoutMs);
    try {
      const { statusCode = 0, headers } = await this.post(message, deadline);
      if (statusCode >= 200 && statusCode < 300) return null;
      const advice = statusCode >= 300 && statusCode < 400 ? " Redirects are not followed." : "";
      return {
        status: statusCode,
        error: `The receiver answered ${statusCode}.${advice}`,
        retryAfterMs: parseRetryAfter(headers["retry-after"]),
      };
    } catch (cause) {
      this.lastRequest?.destroy();
      const error = deadline.aborted
        ? `The receiver did not answer within ${this.timeoutMs / 1000} seconds.`
        : `Cannot reach the receiver: ${messageOf(cause)}`;
      return { status: null, error, retryAfterMs: 0 };
    }
  }

  /** Fails the request in flight, if there is one. */
  close(): void {
    this.agent.destroy();
  }

  private async post(message: Message, signal: AbortSignal): Promise<IncomingMessage> {
    // Ends a reply that is still trickling in. It does nothing to one that is complete.
    this.lastRequest?.destroy();
    const options = { method: "POST", agent: this.agent, headers: this.headersOf(message) };
    const request = this.client.request(this.url, options).on("error", () => {});
    this.lastRequest = request.end(message.body);
    const [response] = (await once(request, "response", { signal })) as [IncomingMessage];
    let bytes = 0;
    return response.on("data", ({ length }: Buffer) => {
      bytes += length;
      if (bytes > MAX_REPLY_BYTES) request.destroy();
    });
  }

  /** Signed here because the standardwebhooks package hashes in JavaScript, which is far slower. */
  private headersOf({ pending: { id }, body }: Message): http.OutgoingHttpHeaders {
    const timestamp = Math.floor(Date.now() / 1000);
    const signatures = this.keys.map((key) =>
      createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64"),
    );
    return {
      "content-type": "application/json",
      "user-agent": `Freshstock/${VERSION}`,
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": signatures.map((signature) => `v1,${signature}`).join(" "),
    };
  }
}

/** The header holds seconds or a date. */
function parseRetryAfter(header = ""): number {
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms || 0;
}
