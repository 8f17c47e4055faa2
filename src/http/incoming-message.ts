import { IncomingMessage } from "node:http";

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
