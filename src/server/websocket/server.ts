import { type Server as HttpServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { handleProtocols } from "graphql-ws";
import type { Logger } from "pino";
import { type ServerOptions, type WebSocket, WebSocketServer } from "ws";
import type { Endpoint, Endpoints } from "../../api/operations/endpoint.js";
import { ServiceError } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import { turn } from "../../overload/scheduler.js";
import { STOREFRONT_PREFIX, withoutFinalSlash } from "../endpoints.js";
import { errorReply, notFound } from "../error-reply.js";
import { CLOSE_GRACE_MS, MAX_UNREAD_MS } from "../push/pushes.js";
import type { Transport } from "../transport.js";
import { SocketProtocol } from "./protocol.js";
import { SocketReader } from "./reader.js";
import { SocketSession } from "./session.js";
import { SocketWriter } from "./writer.js";

/** Often enough to keep a proxy from closing a quiet socket. */
const PING_MS = 25_000;
const MAX_UNANSWERED_PINGS = MAX_UNREAD_MS / PING_MS;
const GOING_AWAY = 1001;

/** Serves graphql-ws for any endpoint. docs/architecture.md describes this folder. */
export class SocketServer {
  private readonly server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    handleProtocols,
    maxPayload: LIMITS.requestBytes,
    closeTimeout: CLOSE_GRACE_MS,
  } as ServerOptions);
  private readonly open = new Set<WebSocket>();
  private readonly protocol: SocketProtocol;
  private stopping = false;

  constructor(
    private readonly endpoints: Endpoints,
    private readonly transport: Transport,
    private readonly log: Logger,
  ) {
    this.protocol = new SocketProtocol(transport);
  }

  attachTo(http: HttpServer): void {
    http.on("upgrade", async (request, stream, head) => {
      stream.on("error", () => {});
      await turn("request");
      this.upgrade(request, stream, head);
    });
  }

  /** Answers the operations in flight, then closes each socket with a code that clients retry on. */
  async close(): Promise<void> {
    this.stopping = true;
    await Promise.allSettled(this.protocol.executing);
    await new Promise(setImmediate);
    await Promise.all(
      [...this.open].map((socket) => {
        socket.close(GOING_AWAY, "The service is stopping.");
        return new Promise((resolve) => socket.once("close", resolve));
      }),
    );
  }

  private upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void {
    try {
      const endpoint = this.endpoints.get(
        withoutFinalSlash(request.url ?? "").split("?")[0] as string,
      );
      if (request.url?.startsWith(STOREFRONT_PREFIX) && !endpoint) throw notFound("channel");
      if (!endpoint)
        throw new ServiceError("BAD_USER_INPUT", "Only /graphql and channels take a WebSocket.");
      if (this.stopping) throw new ServiceError("UNAVAILABLE", "The service is stopping.");
      this.transport.access.checkOrigin(request, endpoint.audience);
      this.transport.pushes.checkConnectionLimit();
      this.server.handleUpgrade(request, stream, head, (socket) =>
        this.serve(socket, request, stream, endpoint),
      );
    } catch (error) {
      const { status, body } = errorReply(error, this.transport.formatError);
      const json = JSON.stringify(body);
      stream.once("finish", () => stream.destroy());
      stream.end(
        `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n` +
          `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
      );
    }
  }

  private serve(
    socket: WebSocket,
    request: IncomingMessage,
    stream: Duplex,
    endpoint: Endpoint,
  ): void {
    const { transport } = this;
    const writer = new SocketWriter(socket, stream, transport.admission.budgets.unsent);
    const session = new SocketSession(socket, writer, request, endpoint, transport);
    const onClosed = this.protocol.server.opened(
      {
        protocol: socket.protocol,
        send: (message) => writer.send(message),
        close: (code, reason) => socket.close(code, reason?.replace(/[^ -~]/g, "?").slice(0, 120)),
        onMessage: (handle) =>
          new SocketReader(socket, stream, session, async (data, admitted) => {
            if (!this.stopping) await session.handle(data, admitted, handle);
          }),
      },
      session,
    );
    transport.pushes.countConnection(socket);
    this.open.add(socket);
    const pinger = keepAlive(socket);
    // A protocol fault or an oversized message: ws has already closed the socket with its code.
    socket.on("error", (err) => this.log.debug({ err }, "A socket failed"));
    socket.once("close", (code, reason) => {
      this.open.delete(socket);
      clearInterval(pinger);
      session.close();
      void onClosed(code, String(reason));
    });
  }
}

/** Each socket has its own timer, since pinging them all at once would hold up everything else. */
function keepAlive(socket: WebSocket): NodeJS.Timeout {
  let unanswered = 0;
  socket.on("pong", () => {
    unanswered = 0;
  });
  const ping = (): void =>
    unanswered++ < MAX_UNANSWERED_PINGS ? socket.ping() : socket.terminate();
  return setInterval(ping, PING_MS);
}
