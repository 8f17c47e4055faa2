import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";
import lz4 from "lz4js";
import { expect, test } from "vitest";
import {
  decompressGzip,
  decompressLz4,
  decompressSnappy,
  decompressZstd,
  EXPANDED_BATCH_BYTES,
} from "../../../src/sources/kafka/codecs.js";
import { repairKafkajs, whyUnreadable } from "../../../src/sources/kafka/repairs.js";

const protocol = (path) => createRequire(import.meta.url)(`kafkajs/src/protocol/${path}`);
const BLOCK_BYTES = 128 * 1024;

/** A zstd frame with a window of 2^windowLog bytes, whose blocks each repeat one byte. */
function zstdOfRuns(blocks, windowLog = 17) {
  const block = (isLast) => [2 + Number(isLast), 0, BLOCK_BYTES >> 13, 0x61];
  const body = Array.from({ length: blocks }, (_, n) => block(n === blocks - 1));
  return Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, ...body.flat()]);
}

test("zstd is read across blocks and frames, and not where it is cut short", () => {
  const frames = Buffer.concat([zstdOfRuns(2), zstdOfRuns(1)]);
  expect(decompressZstd(frames).equals(Buffer.alloc(3 * BLOCK_BYTES, "a"))).toBe(true);
  expect(() => decompressZstd(frames.subarray(0, -2))).toThrow("unexpected EOF");
});

const STOCK_LIST =
  "line 0 of the stock list\nline 1 of the stock list\nline 2 of the stock list\n".repeat(1_000);
/** What the lz4 program, version 1.9.4, makes of STOCK_LIST with these options. */
const LZ4_FRAMES = {
  "-BX -B4 --no-frame-crc":
    "BCJNGHBArTEBAADxCmxpbmUgMCBvZiB0aGUgc3RvY2sgbGlzdAoZAB8xGQAFHzIZAAUPSwD/////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////mFAgb2YgdF74hS5WAAAA/wpoZSBzdG9jayBsaXN0CmxpbmUgMCBvZiB0GQAAHzEZAAUfMhkABQ9LAP///////////////////////////////////////////////6ZQbGlzdAqE+jymAAAAAA==",
  "-BX -B4 -BD --content-size":
    "BCJNGFxA+CQBAAAAAADPMQEAAPEKbGluZSAwIG9mIHRoZSBzdG9jayBsaXN0ChkAHzEZAAUfMhkABQ9LAP////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////+YUCBvZiB0XviFLjIAAAAP9f8AD8P/////////////////////////////////////////////////8VBsaXN0Ct28W74AAAAAxAlzKg==",
};

test.each(Object.entries(LZ4_FRAMES))("lz4 %s is read, unless damaged or cut", (_, base64) => {
  const frame = Buffer.from(base64, "base64");
  expect(String(decompressLz4(frame))).toBe(STOCK_LIST);
  expect(String(decompressLz4(Buffer.concat([frame, frame])))).toBe(STOCK_LIST.repeat(2));
  expect(() => decompressLz4(frame.subarray(0, -5))).toThrow("cut short");
  frame.write("7", frame.indexOf("0 of"));
  expect(() => decompressLz4(frame)).toThrow("damaged");
});

test("an lz4 block that is stored as it is has its checksums verified too", () => {
  const frame = Buffer.from("BCJNGHRAvQMAAIBhYmP/U9EyAAAAAP9T0TI=", "base64");
  expect(String(decompressLz4(frame))).toBe("abc");
  expect(() => decompressLz4(frame.fill(0, frame.length - 4))).toThrow("damaged");
});

const gzipMembers = () => Array(129).fill(gzipSync(Buffer.alloc(EXPANDED_BATCH_BYTES / 128)));
/** A frame of 33 blocks, which may hold 4 MiB each. */
function lz4OfBlocks() {
  const frame = Buffer.from(lz4.compress(Buffer.alloc(4 * 1024 * 1024)));
  const blocks = Array(33).fill(frame.subarray(7, -4));
  return Buffer.concat([frame.subarray(0, 7), ...blocks, frame.subarray(-4)]);
}

test.each([
  ["zstd", () => decompressZstd(zstdOfRuns(EXPANDED_BATCH_BYTES / BLOCK_BYTES + 1))],
  ["zstd's window", () => decompressZstd(zstdOfRuns(1, 28))],
  ["gzip", () => decompressGzip(Buffer.concat(gzipMembers()))],
  ["snappy", () => decompressSnappy(Buffer.from([0x81, 0x80, 0x80, 0x40]))],
  ["lz4", () => decompressLz4(lz4OfBlocks())],
])("%s may not expand past the limit", async (_name, decompress) => {
  await expect(async () => void (await decompress())).rejects.toThrow(`${EXPANDED_BATCH_BYTES}`);
});

test("a damaged message set in the old format fails no fetch", async () => {
  repairKafkajs();
  const [Decoder, Encoder] = [protocol("decoder"), protocol("encoder")];
  const message = protocol("message/v1")({ compression: 1, value: "no gzip" }).buffer;
  const set = new Encoder().writeInt64(7).writeBytes(message).buffer;
  const fetched = new Decoder(new Encoder().writeBytes(set).buffer);
  const messages = await protocol("requests/fetch/v4/decodeMessages")(fetched);
  expect(messages.map(whyUnreadable)).toEqual([expect.stringContaining("at offset 7")]);
});

test("the batches of one fetch are expanded only until it is full", async () => {
  repairKafkajs();
  const [Decoder, Encoder] = [protocol("decoder"), protocol("encoder")];
  const records = [protocol("recordBatch/record/v0")({ value: Buffer.alloc(9 * 1024 * 1024) })];
  const { buffer } = await protocol("recordBatch/v0").RecordBatch({ compression: 1, records });
  const fetched = new Encoder().writeBytes(Buffer.concat([buffer, buffer, buffer])).buffer;
  const messages = await protocol("requests/fetch/v4/decodeMessages")(new Decoder(fetched));
  expect(messages.length).toBe(2);
});

test("a fetch gives the batches before an unreadable one, and none after it", async () => {
  repairKafkajs();
  const [Decoder, Encoder] = [protocol("decoder"), protocol("encoder")];
  const records = [protocol("recordBatch/record/v0")({ value: "event" })];
  const { buffer } = await protocol("recordBatch/v0").RecordBatch({ compression: 1, records });
  const damaged = Buffer.from(buffer).fill(0, buffer.length - 8);
  const fetched = new Encoder().writeBytes(Buffer.concat([buffer, damaged, buffer])).buffer;
  const messages = await protocol("requests/fetch/v4/decodeMessages")(new Decoder(fetched));
  expect(messages.map(whyUnreadable)).toEqual([null, expect.stringContaining("Cannot read")]);
});
