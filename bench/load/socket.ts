import { WebSocket } from "ws";
import type { StoredRecord } from "../data/ledger.ts";
import type { Cleanup } from "../run.ts";
import { toError } from "./refusals.ts";

const HANDSHAKE_MS = 30_000;
let opened = 0;

export class SocketClosed extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`A socket closed with code ${code}.`);
    this.code = code;
  }
}

/** Resolves once the server has acknowledged the connection. */
export function openSocket(
  port: number,
  cleanup: Cleanup,
  onFailure: (error: Error) => void,
  key?: string,
  path = "/graphql",
  address?: string,
): Promise<WebSocket> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`, "graphql-transport-ws", {
    perMessageDeflate: false,
    skipUTF8Validation: true,
    handshakeTimeout: HANDSHAKE_MS,
    // One address has under 30,000 ports to connect from.
    localAddress: process.platform === "linux" ? `127.0.0.${1 + (opened++ % 4)}` : undefined,
    headers: address ? { "x-forwarded-for": address } : {},
  });
  cleanup.add(() => socket.terminate());
  const payload = key ? { authorization: `Bearer ${key}` } : undefined;
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => {
      onFailure(error);
      reject(error);
    };
    socket.on("error", fail);
    socket.on("close", (code) => fail(new SocketClosed(code)));
    socket.on("open", () => socket.send(JSON.stringify({ type: "connection_init", payload })));
    socket.once("message", () => resolve(socket));
  });
}

export interface Push {
  cursor: string | null;
  availability: StoredRecord;
}

interface Listener extends PromiseWithResolvers<void> {
  isLast(push: Push): boolean;
}

/** A socket whose subscriptions each end at a push that the caller recognises. */
export class SubscriptionClient {
  private readonly listeners = new Map<string, Listener>();
  private socket!: WebSocket;
  private failure?: Error;
  private lastId = 0;

  static async open(port: number, cleanup: Cleanup, key?: string): Promise<SubscriptionClient> {
    const client = new SubscriptionClient();
    client.socket = await openSocket(port, cleanup, (error) => client.fail(error), key);
    client.socket.on("message", (data: Buffer) => client.receive(data));
    return client;
  }

  /** Subscribes until `isLast` returns true. Rejects with what it throws, or the server's error. */
  follow(query: string, variables: object, isLast: Listener["isLast"]): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    const id = String(++this.lastId);
    const listener = { ...Promise.withResolvers<void>(), isLast };
    this.listeners.set(id, listener);
    this.socket.send(JSON.stringify({ id, type: "subscribe", payload: { query, variables } }));
    return listener.promise.finally(() => this.listeners.delete(id));
  }

  /** The records of a snapshot that is not empty. The query must select `cursor`. */
  async snapshot(query: string, variables: object = {}): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    await this.follow(query, variables, ({ cursor, availability }) => {
      records.push(availability);
      return cursor !== null;
    });
    return records;
  }

  stopReading(): void {
    this.socket.pause();
  }

  resumeReading(): void {
    this.socket.resume();
  }

  private receive(data: Buffer): void {
    const { id, type, payload } = JSON.parse(data.toString("latin1"));
    const listener = this.listeners.get(id);
    if (!listener) return;
    try {
      if (type === "complete") throw new Error("A subscription ended with no error.");
      if (type === "error" || payload.errors) throw toError(payload.errors ?? payload);
      if (!listener.isLast(payload.data.availabilityChanged)) return;
      this.socket.send(JSON.stringify({ id, type: "complete" }));
      listener.resolve();
    } catch (error) {
      listener.reject(error);
    }
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const listener of this.listeners.values()) listener.reject(error);
  }
}
