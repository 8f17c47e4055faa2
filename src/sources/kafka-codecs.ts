import lz4 from "lz4js";
import snappy from "snappyjs";

/** Java producers wrap snappy blocks in this framing. librdkafka sends one bare block. */
const XERIAL_MAGIC = Buffer.from("\x82SNAPPY\0", "latin1");
const XERIAL_HEADER_BYTES = 16;
const LZ4_BLOCK_CHECKSUMS = 0x10;

export function decompressSnappy(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) {
    return asBuffer(snappy.uncompress(bytes));
  }
  const blocks: Uint8Array[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(snappy.uncompress(bytes.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

export function decompressLz4(bytes: Buffer): Buffer {
  // lz4js would misread such a frame without a word.
  if (bytes.readUInt8(4) & LZ4_BLOCK_CHECKSUMS) {
    throw new Error("The codec lz4 with block checksums is not supported.");
  }
  return asBuffer(lz4.decompress(bytes));
}

function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

/** The header that marks a stand-in, and names the codec of the record that it stands for. */
export const UNREADABLE_HEADER = "freshstock.unreadable";

/** How far before a batch's records these fields of its header begin. */
const RECORD_COUNT_AT = 4;
const LAST_OFFSET_DELTA_AT = 38;

/**
 * Stands in for the records of a batch that cannot be decompressed. An error here would fail the
 * whole fetch and name no partition, whereas stand-ins reach the consumer in their own partition.
 * `records` must be a view of the fetched bytes, with the batch's header in front of it.
 */
export function standInRecords(records: Buffer, codec: string): Buffer {
  const fetched = new DataView(records.buffer);
  const count = fetched.getInt32(records.byteOffset - RECORD_COUNT_AT);
  // At the batch's last offset, a stand-in is never dropped as already consumed.
  const offsetDelta = fetched.getInt32(records.byteOffset - LAST_OFFSET_DELTA_AT);
  const [attributes, timestampDelta, noKey, noValue, headerCount] = [0, 0, -1, -1, 1];
  const record = sized([
    ...[attributes, timestampDelta, offsetDelta, noKey, noValue, headerCount].flatMap(varint),
    ...sized(Buffer.from(UNREADABLE_HEADER)),
    ...sized(Buffer.from(codec)),
  ]);
  return Buffer.alloc(record.length * count, Buffer.from(record));
}

function sized(bytes: Buffer | number[]): number[] {
  return [...varint(bytes.length), ...bytes];
}

/** Kafka's zigzag encoding of an integer. */
function varint(value: number): number[] {
  const bytes: number[] = [];
  let rest = ((value << 1) ^ (value >> 31)) >>> 0;
  for (; rest > 0x7f; rest >>>= 7) bytes.push((rest & 0x7f) | 0x80);
  return [...bytes, rest];
}
