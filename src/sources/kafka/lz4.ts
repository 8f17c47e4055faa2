/**
 * Reads LZ4 frames. lz4js decodes the blocks, but its own reader of frames looks for a block's
 * checksum on the wrong side of the block, and verifies none.
 */
import { createRequire } from "node:module";
import lz4 from "lz4js";

const xxh32: { hash(seed: number, bytes: Uint8Array, start: number, length: number): number } =
  createRequire(import.meta.url)("lz4js/xxh32.js");

const MAGIC = 0x184d2204;
const FLAGS = { version: 0xc0, blockChecksums: 0x10, size: 0x08, checksum: 0x04, dictionary: 0x01 };
const VERSION_1 = 0x40;
const UNCOMPRESSED = 2 ** 31;
/** One byte of a compressed block stands for at most this many. */
const MAX_RATIO = 255;

interface Block {
  data: Buffer;
  isCompressed: boolean;
}

export interface Lz4Frame {
  blocks: Block[];
  /** The most that it can expand to. */
  maxBytes: number;
  checksum: number | null;
}

/** Finds the frames and their blocks, and expands nothing. */
export function readLz4Frames(bytes: Buffer): Lz4Frame[] {
  let at = 0;
  const take = (length: number): Buffer => {
    if (at + length > bytes.length) throw new Error("The lz4 frame is cut short.");
    at += length;
    return bytes.subarray(at - length, at);
  };
  const uint32 = (): number => take(4).readUInt32LE();

  const frames: Lz4Frame[] = [];
  while (at < bytes.length) {
    if (uint32() !== MAGIC) throw new Error("It is not an lz4 frame.");
    const flags = take(1).readUInt8();
    if ((flags & FLAGS.version) !== VERSION_1 || flags & FLAGS.dictionary) {
      throw new Error("The lz4 frame has an unknown version, or needs a dictionary.");
    }
    const maxBlockBytes = 2 ** (8 + 2 * ((take(1).readUInt8() >> 4) & 7));
    // The content's size, and the header's checksum, which early Kafka clients got wrong.
    take((flags & FLAGS.size ? 8 : 0) + 1);

    const blocks: Block[] = [];
    let maxBytes = 0;
    for (let size = uint32(); size !== 0; size = uint32()) {
      const [data, isCompressed] = [take(size % UNCOMPRESSED), size < UNCOMPRESSED];
      if (data.length > maxBlockBytes) throw damaged();
      if (flags & FLAGS.blockChecksums) verify(data, uint32());
      blocks.push({ data, isCompressed });
      maxBytes += isCompressed ? Math.min(data.length * MAX_RATIO, maxBlockBytes) : data.length;
    }
    frames.push({ blocks, maxBytes, checksum: flags & FLAGS.checksum ? uint32() : null });
  }
  return frames;
}

/** Into one buffer, since a block may refer to those before it. */
export function expandLz4Frame({ blocks, maxBytes, checksum }: Lz4Frame): Buffer {
  const buffer = Buffer.alloc(maxBytes);
  let end = 0;
  for (const { data, isCompressed } of blocks) {
    if (isCompressed) {
      end = lz4.decompressBlock(data, buffer, 0, data.length, end);
    } else {
      data.copy(buffer, end);
      end += data.length;
    }
    if (end > maxBytes) throw damaged();
  }
  const content = buffer.subarray(0, end);
  if (checksum !== null) verify(content, checksum);
  return content;
}

function verify(bytes: Buffer, checksum: number): void {
  if (xxh32.hash(0, bytes, 0, bytes.length) !== checksum) throw damaged();
}

function damaged(): Error {
  return new Error("The lz4 frame is damaged.");
}
