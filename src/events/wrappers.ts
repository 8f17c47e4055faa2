import { isObject } from "./json.js";
import { parseJson } from "./long-integers.js";

/** A string in an envelope in a string is as far as a real pipeline goes. */
const MAX_LAYERS = 3;
const CONFLUENT_PREFIX_BYTES = 5;

/** Takes an object out of a JSON string, or out of Kafka Connect's `schema`/`payload` envelope. */
export function unwrap(wrapped: unknown): unknown {
  let value = wrapped;
  for (let layer = 0; layer < MAX_LAYERS; layer++) {
    if (typeof value === "string") value = parseObject(value) ?? value;
    else if (isConnectEnvelope(value)) value = value.payload;
    else break;
  }
  return value;
}

function parseObject(text: string): unknown {
  try {
    return /^\s*\{/.test(text) ? parseJson(text.trim()) : undefined;
  } catch {
    return undefined;
  }
}

function isConnectEnvelope(value: unknown): value is { payload: unknown } {
  return (
    isObject(value) && "payload" in value && "schema" in value && Object.keys(value).length === 2
  );
}

/** Confluent's serializers put a zero byte and a four-byte schema id before the JSON. */
export function withoutConfluentPrefix(bytes: Uint8Array): Buffer {
  const whole = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (whole[0] !== 0) return whole;
  const rest = whole.subarray(CONFLUENT_PREFIX_BYTES);
  // Avro and Protobuf have the same prefix, and are refused whole.
  return /^\s*[{["][^\0]*$/.test(rest.toString("latin1", 0, 64)) ? rest : whole;
}
