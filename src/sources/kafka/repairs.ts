import { createRequire } from "node:module";
import kafkajs from "kafkajs";
import { messageOf } from "../../base/errors.js";
import { MiB } from "../../base/limits.js";
import { decompressGzip, decompressLz4, decompressSnappy, decompressZstd } from "./codecs.js";

/** The part of kafkajs's decoded record batch that matters here. */
interface RecordBatch {
  firstOffset: string;
  lastOffsetDelta: number;
  records: KafkaRecord[];
}

interface KafkaRecord {
  offset: string;
  key?: Buffer | null;
  value?: Buffer | null;
  isControlRecord: boolean;
  batchContext: object;
  unreadable?: string;
}

/** One partition's bytes in a fetch, and how far they have been decoded. */
interface Fetched {
  buffer: Buffer;
  offset: number;
}

/** Once a partition's batches in one fetch have expanded to this, the rest wait for the next fetch. */
const EXPANDED_FETCH_BYTES = 16 * MiB;

/** Past every offset, so that kafkajs never drops a record that has it. */
const LAST_OFFSET = String(2n ** 63n - 1n);

const require = createRequire(import.meta.url);

/** Adds what kafkajs 2.2.4 lacks. It reaches into that version's files, so the version is pinned. */
export function repairKafkajs(): void {
  addCodecs();
  stopIdleTimer();
  wrapMessageSetDecoder();
  wrapBatchDecoder();
}

/** Why a batch cannot be read, where `record` is the one that stands for it. */
export function whyUnreadable(record: object | undefined): string | null {
  return (record as KafkaRecord | undefined)?.unreadable ?? null;
}

/** An error in a decoder would fail the whole fetch, with every other partition in it. */
function unreadableRecord(offset: bigint, error: unknown): KafkaRecord {
  const unreadable = `Cannot read the batch at offset ${offset}: ${messageOf(error)}`;
  return { offset: LAST_OFFSET, isControlRecord: false, batchContext: {}, unreadable };
}

function addCodecs(): void {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  const gzip = codecs[types.GZIP]();
  codecs[types.GZIP] = () => ({ ...gzip, decompress: decompressGzip });
  codecs[types.Snappy] = () => ({ decompress: decompressSnappy });
  codecs[types.LZ4] = () => ({ decompress: decompressLz4 });
  codecs[types.ZSTD] = () => ({ decompress: decompressZstd });
}

/**
 * kafkajs checks an empty queue on a negative timer: every millisecond on every connection, and
 * with a warning on newer Nodes. A request that has to wait schedules a check of its own.
 */
function stopIdleTimer(): void {
  const { prototype: requestQueue } = require("kafkajs/src/network/requestQueue/index.js");
  const scheduleCheck = requestQueue.scheduleCheckPendingRequests;
  requestQueue.scheduleCheckPendingRequests = function (this: { pending: unknown[] }): void {
    if (this.pending.length > 0) scheduleCheck.call(this);
  };
}

/** The format of before Kafka 0.11, which an old topic may still hold. */
function wrapMessageSetDecoder(): void {
  const path = require.resolve("kafkajs/src/protocol/messageSet/decoder.js");
  const decode: (fetched: Fetched, size?: number) => Promise<KafkaRecord[]> = require(path);
  (require.cache[path] as NodeJS.Module).exports = (
    fetched: Fetched,
    size?: number,
  ): Promise<KafkaRecord[]> =>
    decode(fetched, size).catch((error) => [
      unreadableRecord(fetched.buffer.readBigInt64BE(), error),
    ]);
}

/** kafkajs loads the decoder's caller at its first fetch, which then gets this one. */
function wrapBatchDecoder(): void {
  const path = require.resolve("kafkajs/src/protocol/recordBatch/v0/decoder.js");
  const decode: (fetched: Fetched) => Promise<RecordBatch> = require(path);
  const { KafkaJSPartialMessageError } = require("kafkajs/src/errors.js");
  const expanded = new WeakMap<Fetched, number>();

  (require.cache[path] as NodeJS.Module).exports = async (
    fetched: Fetched,
  ): Promise<Pick<RecordBatch, "records">> => {
    const before = expanded.get(fetched) ?? 0;
    // kafkajs takes this for the broker's own cut at the end of a fetch.
    if (before >= EXPANDED_FETCH_BYTES) throw new KafkaJSPartialMessageError("The fetch is full.");
    const offset = fetched.buffer.readBigInt64BE(fetched.offset);
    try {
      const batch = await decode(fetched);
      expanded.set(fetched, before + bytesIn(batch));
      markEnd(batch);
      return batch;
    } catch (error) {
      if (error instanceof KafkaJSPartialMessageError) throw error;
      // Nothing may follow it, or the partition's offset would move past it.
      fetched.offset = fetched.buffer.length;
      return { records: [unreadableRecord(offset, error)] };
    }
  };
}

function bytesIn({ records }: RecordBatch): number {
  return records.reduce(
    (sum, { key, value }) => sum + (key?.length ?? 0) + (value?.length ?? 0),
    0,
  );
}

/**
 * Compaction removes a batch's records, but keeps its range of offsets. kafkajs moves on only by
 * records, so it would fetch an emptied batch for ever (tulios/kafkajs#1072). A control record at
 * the end of the range moves it on, and is never delivered.
 */
function markEnd({ firstOffset, lastOffsetDelta, records }: RecordBatch): void {
  const offset = String(BigInt(firstOffset) + BigInt(lastOffsetDelta));
  if (records.at(-1)?.offset === offset) return;
  records.push({ offset, isControlRecord: true, batchContext: {} });
}
