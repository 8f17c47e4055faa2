import { type Server as HttpServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { CloseCode, handleProtocols, type Server as Protocol } from "graphql-ws";
import type { Logger } from "pino";
import { type ServerOptions, type WebSocket, WebSocketServer } from "ws";
import { ServiceError } from "../errors.js";
import type { Services } from "../graphql/context.js";
import { formatError } from "../graphql/format-error.js";
import { checkLimit, LIMITS } from "../limits.js";
import type { Access } from "./access.js";
import { errorReply } from "./error-reply.js";
import { createSocketProtocol } from "./socket-protocol.js";
import { SocketSession } from "./socket-session.js";
import { SocketWriter } from "./socket-writer.js";

/** Often enough to keep a proxy from closing a quiet socket. */
const PING_MS = 25_000;
/** Five minutes: a client that only stops reading for a while keeps its place. */
const MOST_UNANSWERED_PINGS = 12;
/** A client that sends without reading would otherwise fill memory with its answers. */
const MOST_MESSAGES_WHILE_CONGESTED = 5_000;
const CLOSE_GRACE_MS = 1_000;
const GOING_AWAY = 1001;

/** Serves graphql-ws on `/graphql`. */
export class SocketServer {
  private readonly server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    handleProtocols,
    maxPayload: LIMITS.requestBytes,
    closeTimeout: CLOSE_GRACE_MS,
  } as ServerOptions);
  private readonly unansweredPings = new Map<WebSocket, number>();
  private readonly pinger = setInterval(() => this.ping(), PING_MS).unref();
  private readonly executing = new Set<unknown>();
  private readonly protocol: Protocol<SocketSession>;
  private stopping = false;

  constructor(
    services: Services,
    private readonly access: Access,
    private readonly maxSockets: number,
    private readonly log: Logger,
  ) {
    this.protocol = createSocketProtocol(services, log, this.executing);
  }

  get openSockets(): number {
    return this.unansweredPings.size;
  }

  attachTo(http: HttpServer): void {
    http.on("upgrade", (request, stream, head) => this.upgrade(request, stream, head));
  }

  /** Answers the operations in flight, then closes each socket with a code that clients retry on. */
  async close(): Promise<void> {
    this.stopping = true;
    clearInterval(this.pinger);
    await Promise.allSettled(this.executing);
    await new Promise(setImmediate);
    await Promise.all(
      [...this.unansweredPings.keys()].map((socket) => {
        socket.close(GOING_AWAY, "The service is stopping.");
        return new Promise((resolve) => socket.once("close", resolve));
      }),
    );
  }

  private upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void {
    try {
      if (request.url?.split("?")[0] !== "/graphql") {
        throw new ServiceError("BAD_USER_INPUT", "Only /graphql takes a WebSocket.");
      }
      if (this.stopping) throw new ServiceError("UNAVAILABLE", "The service is stopping.");
      this.access.checkOrigin(request);
      checkLimit("sockets on one replica", this.openSockets + 1, this.maxSockets);
      this.server.handleUpgrade(request, stream, head, (socket) =>
        this.serve(socket, request, stream),
      );
    } catch (error) {
      const { status, body } = errorReply(error, this.log);
      const json = JSON.stringify(body);
      stream.on("error", () => {}).once("finish", () => stream.destroy());
      stream.end(
        `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n` +
          `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
      );
    }
  }

  private serve(socket: WebSocket, request: IncomingMessage, stream: Duplex): void {
    const writer = new SocketWriter(socket, stream);
    const session = new SocketSession(socket, writer, request, this.access);
    const onClosed = this.protocol.opened(
      {
        protocol: socket.protocol,
        send: (message) => writer.send(message),
        close: (code, reason) => socket.close(code, reason?.replace(/[^ -~]/g, "?").slice(0, 120)),
        onMessage: (handle) => this.receive(socket, session, handle),
      },
      session,
    );
    this.unansweredPings.set(socket, 0);
    socket.on("pong", () => this.unansweredPings.set(socket, 0));
    // A protocol fault or an oversized message: ws has already closed the socket with its code.
    socket.on("error", (err) => this.log.debug({ err }, "A socket failed"));
    socket.once("close", (code, reason) => {
      this.unansweredPings.delete(socket);
      session.close();
      void onClosed(code, String(reason));
    });
  }

  private receive(
    socket: WebSocket,
    session: SocketSession,
    handle: (message: string) => Promise<void>,
  ): void {
    let whileCongested = 0;
    socket.on("message", (data: Buffer) => {
      if (this.stopping || socket.readyState !== socket.OPEN) return;
      whileCongested = session.writer.congested ? whileCongested + 1 : 0;
      if (whileCongested > MOST_MESSAGES_WHILE_CONGESTED) return socket.terminate();
      session.handle(data, handle).catch((error) => {
        socket.close(CloseCode.InternalServerError, formatError(error, this.log).message);
      });
    });
  }

  private ping(): void {
    for (const [socket, unanswered] of this.unansweredPings) {
      this.unansweredPings.set(socket, unanswered + 1);
      if (unanswered >= MOST_UNANSWERED_PINGS) socket.terminate();
      else socket.ping();
    }
  }
}
