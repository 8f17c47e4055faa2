import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { KiB } from "../../base/limits.js";
import type { Budget, Reservation } from "../../overload/budget.js";
import { turn } from "../../overload/scheduler.js";

const HIGH_WATER_BYTES = 64 * KiB;

interface Turn {
  work(): unknown;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Sends messages on a WebSocket. Those of one turn of the event loop leave in one system call, and
 * what the client has not read is counted in a budget.
 */
export class SocketWriter {
  private static corked: SocketWriter[] = [];
  private isCorked = false;
  private readonly turns: Turn[] = [];
  private isTakingTurns = false;
  private unsent: Reservation | null = null;
  private isPonging = false;
  private nextPong: Buffer | null = null;

  constructor(
    private readonly socket: WebSocket,
    private readonly stream: Duplex,
    private readonly budget: Budget,
  ) {
    const onWritable = (): void => this.onWritable();
    stream.on("drain", onWritable);
    socket.on("close", onWritable);
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  /** Whether the client is reading more slowly than it is being sent to. */
  get congested(): boolean {
    return (
      this.socket.readyState !== this.socket.CLOSED && this.socket.bufferedAmount > HIGH_WATER_BYTES
    );
  }

  send(message: string): void {
    if (!this.isOpen) return;
    this.cork();
    this.socket.send(message);
  }

  /** Of the pings that come while a pong is unsent, only the last is answered, as RFC 6455 allows. */
  pong(data: Buffer): void {
    this.nextPong = this.isPonging ? data : null;
    if (this.isPonging || !this.isOpen) return;
    this.isPonging = true;
    this.socket.pong(data, false, () => {
      this.isPonging = false;
      if (this.nextPong) this.pong(this.nextPong);
    });
  }

  /** Runs `work` once the client can take more. A socket's subscriptions go one at a time. */
  whenWritable(work: () => unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      this.turns.push({ work, resolve, reject });
      void this.takeTurns();
    });
  }

  private async takeTurns(): Promise<void> {
    if (this.isTakingTurns) return;
    this.isTakingTurns = true;
    while (this.turns.length > 0 && !this.congested) {
      await turn("push");
      const { work, resolve, reject } = this.turns.shift() as Turn;
      try {
        await work();
        resolve();
      } catch (error) {
        reject(error);
      }
    }
    this.isTakingTurns = false;
    // Now, so that the system call counts in the slice.
    this.uncork();
  }

  private onWritable(): void {
    this.unsent?.release();
    this.unsent = null;
    void this.takeTurns();
  }

  private cork(): void {
    if (this.isCorked) return;
    this.isCorked = true;
    this.stream.cork();
    if (SocketWriter.corked.push(this) === 1) setImmediate(SocketWriter.uncorkAll);
  }

  private uncork(): void {
    if (!this.isCorked) return;
    this.isCorked = false;
    this.stream.uncork();
    this.countUnsent();
  }

  private countUnsent(): void {
    if (!this.stream.writableNeedDrain || this.stream.writableLength === 0) return;
    if (!this.unsent) {
      this.unsent = this.budget.reserve();
      this.unsent.markIdle(() => this.socket.terminate());
    }
    this.unsent.resize(this.stream.writableLength);
  }

  private static uncorkAll(): void {
    for (const writer of SocketWriter.corked.splice(0)) writer.uncork();
  }
}
