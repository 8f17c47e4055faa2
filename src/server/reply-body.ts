import { Readable } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import { KiB } from "../base/limits.js";
import type { ByteBudget } from "../overload/byte-budget.js";
import { PROGRESS_BYTES } from "../overload/capacity.js";
import { awaitsInvitation } from "./connections.js";
import { discardBody } from "./request-body.js";

/** The kernel takes a reply of this size at once. */
const SMALL_REPLY_BYTES = 16 * KiB;

/** Decides how a reply's text goes out: at once, as its client reads, or around an unread body. */
export function sendText(
  request: FastifyRequest,
  reply: FastifyReply,
  text: string,
  unsent: ByteBudget,
): string | Readable {
  if (request.method === "POST" && reply.statusCode >= 400) {
    // Fastify closes after a refused body. That is needed only where it may or may not follow.
    const isReusable = reply.raw.shouldKeepAlive && !awaitsInvitation(request.raw);
    reply.header("connection", isReusable ? "keep-alive" : "close");
  }
  if (request.method === "POST" && !request.raw.complete) return aheadOfBody(request, reply, text);
  const { socket } = request.raw;
  if (text.length <= SMALL_REPLY_BYTES || socket.destroyed) return text;

  const hold = unsent.hold();
  const evict = (): void => void socket.destroy();
  const release = (): void => {
    hold.release();
    socket.off("close", release);
  };
  // A reply that is pipelined behind another hears nothing of its connection.
  socket.setMaxListeners(0).once("close", release);
  reply.raw.once("close", release);
  hold.resize(Buffer.byteLength(text));
  hold.markIdle(evict);
  if (hold.bytes <= PROGRESS_BYTES) return text;

  function* pieces(bytes: Buffer): Generator<Buffer> {
    for (let at = 0; at < bytes.length; at += PROGRESS_BYTES) {
      hold.markIdle(evict);
      yield bytes.subarray(at, at + PROGRESS_BYTES);
    }
  }
  reply.header("content-length", hold.bytes);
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
