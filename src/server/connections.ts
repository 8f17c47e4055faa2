import type { Server, ServerResponse } from "node:http";
import { IncomingMessage } from "node:http";
import type { Socket } from "node:net";

/** Returns a function that closes each of a server's connections that has no request in flight. */
export function trackIdleConnections(server: Server): () => void {
  const connections = new Set<Socket>();
  server.on("connection", (connection) => {
    connections.add(connection.once("close", () => connections.delete(connection)));
  });
  return () => {
    server.closeIdleConnections();
    // Browsers open spare connections, and Node does not count one that was never used as idle.
    for (const connection of connections) if (connection.bytesRead === 0) connection.destroy();
  };
}

const uninvited = new WeakMap<IncomingMessage, ServerResponse>();

/** Node answers `Expect: 100-continue` at once, which would fetch a body only to refuse it. */
export function deferContinue(server: Server): void {
  server.on("checkContinue", (request, response) => {
    uninvited.set(request, response);
    server.emit("request", request, response);
  });
}

/** Tells a client that waits for `100 Continue` to send its body. */
export function inviteBody(request: IncomingMessage): void {
  uninvited.get(request)?.writeContinue();
  uninvited.delete(request);
}

export function awaitsInvitation(request: IncomingMessage): boolean {
  return uninvited.has(request);
}

/**
 * Node hands every request with an Upgrade header to the socket server, and Java's HttpClient sends
 * `Upgrade: h2c` by default. With this class, only a WebSocket's handshake counts as an upgrade.
 */
export class WebSocketAwareMessage extends IncomingMessage {
  declare private asksForUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksForUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(value: boolean) {
    this.asksForUpgrade = value;
  }
}
