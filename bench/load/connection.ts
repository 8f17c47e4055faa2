import { connect, type Socket } from "node:net";

const SILENCE_MS = 60_000;

export const HEALTH_REQUEST = Buffer.from("GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");

export interface Reply {
  status: number;
  body: string;
}

/** A whole HTTP request, so that sending it is one write. */
export function buildRequest(query: string, variablesJson: string, key?: string): Buffer {
  const body = `{"query":${JSON.stringify(query)},"variables":${variablesJson}}`;
  return buildPost("/graphql", body, key);
}

export function buildWebhook(events: string[]): Buffer {
  return buildPost("/events", `[${events}]`);
}

/** With `address`, it is as a proxy would forward it from there. */
export function buildPost(path: string, body: string, key?: string, address?: string): Buffer {
  const credential = key ? `Authorization: Bearer ${key}\r\n` : "";
  const forwarded = address ? `X-Forwarded-For: ${address}\r\n` : "";
  const head = `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${credential}${forwarded}Content-Type: application/json\r\nContent-Length: ${body.length}`;
  return Buffer.from(`${head}\r\n\r\n${body}`, "latin1");
}

/**
 * One keep-alive connection, for ASCII only. The load shares its cores with the servers, and a
 * general HTTP client would take a large part of them.
 */
export class Connection {
  private readonly socket: Socket;
  private received = "";
  private expectedLength = 0;
  private pending?: PromiseWithResolvers<Reply>;
  private failure?: Error;

  constructor(port: number) {
    this.socket = connect({ host: "127.0.0.1", port, noDelay: true, timeout: SILENCE_MS })
      .on("data", (data: Buffer) => this.receive(data))
      .on("timeout", () => this.socket.destroy(new Error("The server did not answer.")))
      .on("error", (error) => this.fail(error))
      .on("close", () => this.fail(new Error("The connection closed.")));
  }

  /** Gives the reply's body. Throws unless it is a 200 that is free of GraphQL errors. */
  async send(request: Buffer): Promise<string> {
    const { status, body } = await this.exchange(request);
    if (status === 200 && !body.includes('"errors"')) return body;
    throw new Error(`A reply held an error (${status}): ${body.slice(0, 500)}`);
  }

  /** Gives the reply, whatever it says. It may come before the whole request has left. */
  exchange(request: Buffer): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    this.pending = Promise.withResolvers();
    this.socket.write(request);
    return this.pending.promise;
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(data: Buffer): void {
    this.received += data.toString("latin1");
    // Searching a long reply again at every packet would take quadratic time.
    if (this.received.length < this.expectedLength) return;
    const reply = this.received;
    const headEnd = reply.indexOf("\r\n\r\n");
    if (headEnd < 0) return;
    const length = /^content-length: (\d+)/im.exec(reply.slice(0, headEnd))?.[1];
    this.expectedLength = length ? headEnd + 4 + Number(length) : 0;
    if (length ? reply.length < this.expectedLength : !reply.endsWith("\r\n0\r\n\r\n")) return;

    this.received = "";
    this.expectedLength = 0;
    const body = reply.slice(headEnd + 4);
    const status = Number(reply.slice(9, 12));
    this.pending?.resolve({ status, body: length ? body : joinChunks(body) });
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.pending?.reject(error);
  }
}

/** Compact JSON holds no line break, so sizes and chunks alternate by line. */
function joinChunks(body: string): string {
  return body
    .split("\r\n")
    .filter((_, line) => line % 2 === 1)
    .join("");
}

/** Runs `work` on each of `count` connections at once. */
export async function onConnections<T>(
  port: number,
  count: number,
  work: (connection: Connection) => Promise<T>,
): Promise<T[]> {
  const connections = Array.from({ length: count }, () => new Connection(port));
  try {
    return await Promise.all(connections.map(work));
  } finally {
    for (const connection of connections) connection.close();
  }
}

/** Repeats `step` on each connection until the time is up. Returns steps a second. */
export async function repeatFor(
  seconds: number,
  port: number,
  connections: number,
  step: (connection: Connection) => Promise<void>,
): Promise<number> {
  const startedAt = performance.now();
  let steps = 0;
  await onConnections(port, connections, async (connection) => {
    for (; performance.now() - startedAt < seconds * 1000; steps++) await step(connection);
  });
  return steps / secondsSince(startedAt);
}

export function secondsSince(startedAt: number): number {
  return (performance.now() - startedAt) / 1000;
}
