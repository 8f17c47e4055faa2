import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { LIMITS, MiB } from "../limits.js";

/** The rest of a file cannot be read, and trying again will not change that. */
export class DamagedFile extends Error {
  constructor(
    message: string,
    /** The file merely ends too early, as one does that is still being copied. */
    readonly unfinished = false,
  ) {
    super(message);
  }
}

/** Small files may compress at any ratio. */
const FREE_EXPANSION_BYTES = 16 * MiB;

export function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** A file's content, gunzipped where it begins as gzip does, whatever its name. */
export async function* gunzipped(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = source[Symbol.asyncIterator]();
  try {
    let head = Buffer.alloc(0);
    while (head.length < 2) {
      const { done, value } = await chunks.next();
      if (done) break;
      head = Buffer.concat([head, value]);
    }
    const whole = (async function* (): AsyncGenerator<Buffer> {
      yield head;
      yield* { [Symbol.asyncIterator]: () => chunks };
    })();
    yield* isGzip(head) ? inflate(whole) : whole;
  } finally {
    await chunks.return?.();
  }
}

async function* inflate(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  // Errors from either side surface in the loop below.
  pipeline(Readable.from(source, { objectMode: false }), gunzip, () => {});
  let expanded = 0;
  try {
    for await (const chunk of gunzip) {
      expanded += chunk.length;
      if (expanded > Math.max(FREE_EXPANSION_BYTES, gunzip.bytesWritten * LIMITS.gzipRatio)) {
        throw new DamagedFile(`the gzip expands more than ${LIMITS.gzipRatio} times over`);
      }
      yield chunk;
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!code?.startsWith("Z_")) throw error;
    throw new DamagedFile(`the gzip is damaged: ${message}`, code === "Z_BUF_ERROR");
  }
}
