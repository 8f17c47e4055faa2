import { gunzipSync } from "node:zlib";
import { messageOf } from "../errors.js";
import { sendInBatches } from "../events/batches.js";
import { isGzip } from "../events/gzip.js";
import { readMessage } from "../events/message.js";
import type { RawEvent } from "../events/raw-event.js";
import { LIMITS } from "../limits.js";
import { backoffMs, pause, runInBackground, untilAvailable } from "../loops.js";
import {
  type BatchHandler,
  consumeGroup,
  type KafkaBatch,
  type KafkaMessage,
  type KafkaOptions,
} from "./kafka-client.js";
import type { Source, SourceContext } from "./source.js";

interface KafkaEvent extends RawEvent {
  origin: string;
}

/** A consumer that lasted this long was healthy, so the pauses between attempts start afresh. */
const HEALTHY_MS = 60_000;

/** A source that consumes topics in one consumer group. */
export function kafkaSource(options: KafkaOptions): Source {
  return {
    names: options.topics.map(sourceName),
    start: (context) => runInBackground((signal) => keepConsuming(options, context, signal)),
  };
}

function sourceName(topic: string): string {
  return `kafka:${topic}`;
}

async function keepConsuming(
  options: KafkaOptions,
  context: SourceContext,
  signal: AbortSignal,
): Promise<void> {
  const { log } = context;
  const handle: BatchHandler = (batch, signal) => ingestBatch(context, batch, signal);
  let failures = 0;
  while (!signal.aborted) {
    const started = performance.now();
    try {
      await consumeGroup(options, handle, log, signal);
    } catch (error) {
      if (performance.now() - started > HEALTHY_MS) failures = 0;
      log.warn(
        { topics: options.topics, cause: messageOf(error) },
        "Cannot consume from Kafka: will retry",
      );
      await pause(backoffMs(++failures), signal);
    }
  }
}

/** Resolves after the last commit, waiting out the database. */
function ingestBatch(
  { ingestor, log }: SourceContext,
  batch: KafkaBatch,
  signal: AbortSignal,
): Promise<void> {
  const source = sourceName(batch.topic);
  const { partition } = batch;
  const locate = ({ origin }: KafkaEvent): { origin: string } => ({ origin });
  return sendInBatches([readBatch(batch)], async (events) => {
    const { invalid } = await untilAvailable(
      () => ingestor.ingest({ ...events, source, locate }),
      signal,
      ({ message }) => log.warn({ source, partition, cause: message }, "Waiting to store events"),
    );
    if (invalid > 0)
      log.warn({ source, partition, invalid }, "Kept invalid events as dead letters");
  });
}

function* readBatch({ topic, partition, messages }: KafkaBatch): Generator<KafkaEvent> {
  for (const message of messages) {
    const origin = `${sourceName(topic)}/${partition}@${message.offset}`;
    for (const event of readEvents(message)) yield { ...event, origin };
  }
}

function readEvents({ value, header }: KafkaMessage): RawEvent[] {
  // A tombstone is meant for the topic's compaction. It holds no event, and deletes nothing here.
  if (value === null) return [];
  const refuse = (problem: string): RawEvent[] => [
    { problem: `the message is ${problem}`, body: value },
  ];
  if (value.length === 0) return refuse("empty");

  let body = value;
  try {
    if (isGzip(value)) body = gunzipSync(value, { maxOutputLength: LIMITS.requestBytes });
  } catch {
    return refuse(`gzip that is damaged, or expands past ${LIMITS.requestBytes} bytes`);
  }
  // No sender is there to be told to split a message, so all of it is read, and written in parts.
  const attribute = (name: string): string | undefined => header(`ce_${name}`);
  const { events, problem } = readMessage(body, attribute, Number.POSITIVE_INFINITY);
  return problem ? refuse(problem) : events;
}
