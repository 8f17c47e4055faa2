import type { Duplex } from "node:stream";
import { CloseCode } from "graphql-ws";
import type { WebSocket } from "ws";
import { ServiceError } from "../../base/errors.js";
import { PROGRESS_BYTES } from "../../overload/capacity.js";
import { turn, type WorkKind } from "../../overload/scheduler.js";
import { requestByteLimit } from "../access/access.js";
import { type RequestRoom, SMALL_REQUEST_BYTES } from "../intake.js";
import type { SocketSession } from "./session.js";

const MESSAGE_TOO_BIG = 1009;
/** The header of a ping or pong from a client. */
const CONTROL_FRAME_BYTES = 6;
/** The socket is not read while this many of its messages wait for their turn. */
const MAX_WAITING = 16;
/** A client that sends without reading would otherwise fill memory with its answers. */
const MAX_MESSAGES_WHILE_CONGESTED = 5_000;

/**
 * Takes a socket's messages in, each in its turn. `ws` has one size limit for all sockets and
 * shows no message before its end, so one that is arriving is measured on the connection.
 */
export class SocketReader {
  /** The bytes since the last whole message, apart from pings and pongs. */
  private messageBytes = 0;
  /** The same with those that came inside the message, since `ws` keeps whole chunks. */
  private arriving = 0;
  private controlFrames = 0;
  private progressAt = 0;
  private arrivingRoom: RequestRoom | null = null;
  private endedInChunk = false;
  private waiting = 0;
  private whileCongested = 0;
  private isRefused = false;

  constructor(
    private readonly socket: WebSocket,
    stream: Duplex,
    private readonly session: SocketSession,
    private readonly handle: (data: Buffer, room: RequestRoom) => Promise<void>,
  ) {
    const onControl = ({ length }: Buffer): void => {
      this.messageBytes -= CONTROL_FRAME_BYTES + length;
      this.controlFrames++;
    };
    socket.on("message", (data: Buffer) => void this.onMessage(data));
    socket.on("ping", onControl).on("pong", onControl);
    socket.on("ping", (data) => session.writer.pong(data));
    socket.on("close", () => this.arrivingRoom?.release());
    // This runs after the listener of `ws`, and so after the events that the chunk completes.
    stream.on("data", ({ length }: Buffer) => this.onChunk(length));
  }

  private onChunk(length: number): void {
    this.messageBytes = this.endedInChunk ? 0 : Math.max(0, this.messageBytes + length);
    this.arriving = this.messageBytes === 0 ? 0 : this.arriving + length;
    if (this.controlFrames > MAX_WAITING) void this.waitForTurn("bulk", MAX_WAITING);
    this.endedInChunk = false;
    this.controlFrames = 0;
    if (this.arriving === 0) {
      this.arrivingRoom?.release();
      this.arrivingRoom = null;
    }
    if (this.arriving <= SMALL_REQUEST_BYTES || this.isTooBig(this.arriving)) return;
    const isProgress = !this.arrivingRoom || this.arriving - this.progressAt >= PROGRESS_BYTES;
    this.arrivingRoom ??= this.session.openRoom();
    try {
      this.arrivingRoom.reserve(this.arriving);
    } catch (error) {
      this.refuse(() => this.session.refuse(error as ServiceError));
    }
    if (!isProgress) return;
    this.progressAt = this.arriving;
    this.arrivingRoom.awaitSender(() => {
      const error = new ServiceError("UNAVAILABLE", "A message came too slowly.");
      this.refuse(() => this.session.refuse(error));
    });
  }

  private async onMessage(data: Buffer): Promise<void> {
    const { socket, session } = this;
    this.endedInChunk = true;
    if (!session.writer.isOpen || this.isTooBig(data.length)) return;
    this.whileCongested = session.writer.congested ? this.whileCongested + 1 : 0;
    if (this.whileCongested > MAX_MESSAGES_WHILE_CONGESTED) return socket.terminate();

    const room = this.arrivingRoom ?? session.openRoom();
    this.arrivingRoom = null;
    room.arrived();
    await this.waitForTurn("request", 1);
    try {
      if (session.writer.isOpen) await this.handle(data, room);
    } catch (error) {
      socket.close(CloseCode.InternalServerError, session.formatError(error).message);
    } finally {
      room.release();
    }
  }

  private async waitForTurn(kind: WorkKind, messages: number): Promise<void> {
    const { socket } = this;
    this.waiting += messages;
    if (this.waiting >= MAX_WAITING) socket.pause();
    await turn(kind);
    this.waiting -= messages;
    if (this.waiting === 0 && socket.isPaused && !this.isRefused) socket.resume();
  }

  private isTooBig(bytes: number): boolean {
    if (bytes <= requestByteLimit(this.session.caller)) return false;
    this.refuse(() => this.socket.close(MESSAGE_TOO_BIG));
    return true;
  }

  /** Stops reading too, or `ws` would go on gathering the message until the socket has closed. */
  private refuse(close: () => void): void {
    this.isRefused = true;
    close();
    this.socket.pause();
  }
}
