import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { KiB } from "../limits.js";

const HIGH_WATER_BYTES = 64 * KiB;

/** Sends messages on a WebSocket. Those of one turn of the event loop leave in one system call. */
export class SocketWriter {
  private static corked: SocketWriter[] = [];
  private isCorked = false;

  constructor(
    private readonly socket: WebSocket,
    private readonly stream: Duplex,
  ) {}

  /** Whether the client is reading more slowly than it is being sent to. */
  get congested(): boolean {
    return this.socket.bufferedAmount > HIGH_WATER_BYTES;
  }

  /** Returns a promise only where the sender must wait for the client to read. */
  send(message: string): Promise<void> | undefined {
    if (this.socket.readyState !== this.socket.OPEN) {
      // Yields, or a subscriber would race through its backlog before it hears of the close.
      return new Promise((resolve) => setImmediate(resolve));
    }
    this.cork();
    if (this.congested) return new Promise((resolve) => this.socket.send(message, () => resolve()));
    this.socket.send(message);
    return undefined;
  }

  private cork(): void {
    if (this.isCorked) return;
    this.isCorked = true;
    this.stream.cork();
    if (SocketWriter.corked.push(this) === 1) setImmediate(SocketWriter.uncorkAll);
  }

  private static uncorkAll(): void {
    for (const writer of SocketWriter.corked.splice(0)) {
      writer.isCorked = false;
      writer.stream.uncork();
    }
  }
}
