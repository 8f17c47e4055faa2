import type { Server } from "node:http";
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
