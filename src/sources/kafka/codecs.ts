import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { Decompress } from "fzstd";
import snappy from "snappyjs";
import { hasCode } from "../../base/errors.js";
import { MiB } from "../../base/limits.js";
import { expandLz4Frame, readLz4Frames } from "./lz4.js";

/** The most that one compressed batch may expand to. It is also the largest window that zstd picks. */
export const EXPANDED_BATCH_BYTES = 128 * MiB;

/** Java producers wrap snappy blocks in this framing. librdkafka sends one bare block. */
const XERIAL_MAGIC = Buffer.from("\x82SNAPPY\0", "latin1");
const XERIAL_HEADER_BYTES = 16;

export function decompressGzip(bytes: Buffer): Promise<Buffer> {
  return promisify(gunzip)(bytes, { maxOutputLength: EXPANDED_BATCH_BYTES }).catch((error) => {
    throw hasCode(error, "ERR_BUFFER_TOO_LARGE") ? tooLarge() : error;
  });
}

export function decompressSnappy(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) {
    return asBuffer(snappy.uncompress(bytes, EXPANDED_BATCH_BYTES));
  }
  const blocks: Uint8Array[] = [];
  let bytesLeft = EXPANDED_BATCH_BYTES;
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32BE(at);
    const block = snappy.uncompress(bytes.subarray(at + 4, end), bytesLeft);
    blocks.push(block);
    bytesLeft -= block.length;
    at = end;
  }
  return Buffer.concat(blocks);
}

export function decompressLz4(bytes: Buffer): Buffer {
  const frames = readLz4Frames(bytes);
  const maxBytes = frames.reduce((sum, frame) => sum + frame.maxBytes, 0);
  if (maxBytes > EXPANDED_BATCH_BYTES) throw tooLarge();
  return Buffer.concat(frames.map(expandLz4Frame));
}

export function decompressZstd(bytes: Buffer): Buffer {
  const blocks: Uint8Array[] = [];
  let expanded = 0;
  const stream = new Decompress((block) => {
    expanded += block.length;
    // After each block fzstd moves its whole window, which a frame may declare to be 2 GB.
    const window: Uint8Array | undefined = Reflect.get(stream, "s")?.w;
    if (Math.max(expanded, window?.length ?? 0) > EXPANDED_BATCH_BYTES) throw tooLarge();
    blocks.push(block);
  });
  stream.push(bytes, true);
  return Buffer.concat(blocks);
}

function tooLarge(): Error {
  return new Error(`It expands past the limit of ${EXPANDED_BATCH_BYTES} bytes.`);
}

function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
