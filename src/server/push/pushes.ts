import type { EventEmitter } from "node:events";
import { createSourceEventStream, type ExecutionArgs, type ExecutionResult } from "graphql";
import type { GraphQLRequest } from "../../api/operations/documents.js";
import type { ErrorFormatter } from "../../api/operations/format-error.js";
import { type ResultOf, SharedResults } from "../../api/operations/shared-results.js";
import { ServiceError } from "../../base/errors.js";
import type { Storefront } from "../../channels/storefront.js";
import { PushStream } from "../../feed/push-stream.js";
import { hasTime, turn } from "../../overload/scheduler.js";
import { Semaphore } from "../../overload/semaphore.js";
import type { PushWriter } from "./writer.js";

/** A client that only stops reading for a while keeps its connection. */
export const MAX_UNREAD_MS = 300_000;
/** How long a connection that is being closed has to take what was sent. */
export const CLOSE_GRACE_MS = 1_000;
/** So that a reload does not put thousands of reads ahead of the shoppers' queries. */
const RENEWALS_AT_ONCE = 100;

/** What a transport writes before and after each result's JSON. */
export type Framing = readonly [opening: string, closing: string];

export interface Subscription {
  /** Sends each item until the subscription is closed, and rejects with the error that ends it. */
  pushTo(writer: PushWriter, framing: Framing): Promise<void>;
  close(): void;
}

/** Runs a replica's subscriptions, and counts the connections that they come on, of any kind. */
export class Pushes {
  connections = 0;
  private readonly results: SharedResults;
  private readonly pushing = new Set<PushStream<object>>();
  private readonly renewals = new Semaphore(RENEWALS_AT_ONCE);

  constructor(
    private readonly maxConnections: number,
    private readonly storefront: Storefront,
    formatError: ErrorFormatter,
  ) {
    this.results = new SharedResults(formatError);
    // All in one step, so that nothing more is pushed by the old rules.
    storefront.on("reloaded", () => {
      for (const stream of this.pushing) if (this.isOutdated(stream)) stream.close();
    });
  }

  checkConnectionLimit(): void {
    if (this.connections < this.maxConnections) return;
    const message = `This replica has no socket to spare: its limit is ${this.maxConnections}.`;
    throw new ServiceError("UNAVAILABLE", message);
  }

  /** Counts an open connection until it closes. */
  countConnection(connection: EventEmitter): void {
    this.connections++;
    connection.once("close", () => this.connections--);
  }

  /**
   * Rejects with the operation's error where it is refused. Whenever a reload replaces its channel, it
   * is run again in a new context, and so meets every check that a new subscription would.
   */
  async subscribe(
    request: GraphQLRequest,
    operation: ExecutionArgs,
    renewContext: () => Promise<object>,
  ): Promise<Subscription> {
    let stream = await openStream(operation);
    let closed = false;
    const resultOf = this.results.resultsFor(request, operation);
    const renew = async (): Promise<void> => {
      await turn("bulk");
      if (closed) return;
      operation.contextValue = await renewContext();
      const previous = stream;
      stream = await openStream(operation);
      stream.resumeFrom(previous);
      if (closed) stream.close();
    };
    const pushTo = async (writer: PushWriter, framing: Framing): Promise<void> => {
      while (!closed) {
        if (this.isOutdated(stream)) {
          stream.close();
          await this.renewals.run(renew);
          continue;
        }
        this.pushing.add(stream);
        await push(stream, writer, framing, resultOf).finally(() => this.pushing.delete(stream));
        if (!this.isOutdated(stream)) return;
      }
    };
    const close = (): void => {
      closed = true;
      stream.close();
    };
    return { pushTo, close };
  }

  private isOutdated({ channel }: PushStream<object>): boolean {
    return channel !== undefined && !this.storefront.channels.includes(channel);
  }
}

async function openStream(operation: ExecutionArgs): Promise<PushStream<object>> {
  const stream = await createSourceEventStream(operation).catch(() => {
    throw new ServiceError("BAD_USER_INPUT", "A subscription must not skip its one field.");
  });
  if (stream instanceof PushStream) return stream;
  throw (stream as ExecutionResult).errors?.[0];
}

/** Each item is taken only when it can be sent at once. */
async function push(
  stream: PushStream<object>,
  writer: PushWriter,
  [opening, closing]: Framing,
  resultOf: ResultOf,
): Promise<void> {
  const sendSome = async (): Promise<void> => {
    if (!writer.isOpen) return stream.close();
    for (let item = stream.take(); item; item = stream.take()) {
      const result = resultOf(item);
      writer.send(`${opening}${typeof result === "string" ? result : await result}${closing}`);
      if (writer.congested || !hasTime("push")) return;
    }
  };
  while (await stream.ready()) await writer.whenWritable(sendSome);
}
