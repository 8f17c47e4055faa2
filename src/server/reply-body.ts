import { Readable } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import { KiB } from "../base/limits.js";
import { type Budget, PROGRESS_BYTES } from "../overload/budget.js";
import { awaitsInvitation } from "./connections.js";
import { discardBody } from "./request-body.js";

/** The kernel takes a reply of this size at once. */
const SENT_AT_ONCE_BYTES = 16 * KiB;

/** Decides how a reply's text goes out: at once, as its client reads, or around an unread body. */
export function sendText(
  request: FastifyRequest,
  reply: FastifyReply,
  text: string,
  unsent: Budget,
): string | Readable {
  if (request.method === "POST" && reply.statusCode >= 400) {
    // Fastify closes after a refused body. That is needed only where it may or may not follow.
    const isReusable = reply.raw.shouldKeepAlive && !awaitsInvitation(request.raw);
    reply.header("connection", isReusable ? "keep-alive" : "close");
  }
  if (request.method === "POST" && !request.raw.complete) return aheadOfBody(request, reply, text);
  const { socket } = request.raw;
  if (text.length <= SENT_AT_ONCE_BYTES || socket.destroyed) return text;

  const reservation = unsent.reserve();
  const evict = (): void => void socket.destroy();
  const release = (): void => {
    reservation.release();
    socket.off("close", release);
  };
  // A reply that is pipelined behind another hears nothing of its connection.
  socket.setMaxListeners(0).once("close", release);
  reply.raw.once("close", release);
  reservation.resize(Buffer.byteLength(text));
  reservation.markIdle(evict);
  if (reservation.bytes <= PROGRESS_BYTES) return text;

  function* pieces(bytes: Buffer): Generator<Buffer> {
    for (let at = 0; at < bytes.length; at += PROGRESS_BYTES) {
      reservation.markIdle(evict);
      yield bytes.subarray(at, at + PROGRESS_BYTES);
    }
  }
  reply.header("content-length", reservation.bytes);
  return Readable.from(pieces(Buffer.from(text)), { highWaterMark: 1 });
}

/** The client gets the whole reply now, but it ends only once the request has. */
function aheadOfBody(request: FastifyRequest, reply: FastifyReply, text: string): Readable {
  const stream = new Readable({ read: () => {} });
  stream.push(text);
  void discardBody(request.raw).then(() => stream.push(null));
  reply.header("content-length", Buffer.byteLength(text));
  return stream;
}
