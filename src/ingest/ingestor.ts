import { EventEmitter } from "node:events";
import type { LogSegment } from "../availability/change.js";
import { type Decision, toCandidate } from "../availability/outcomes.js";
import { timestampAt } from "../availability/timestamp.js";
import { parseEvent, type SetAside } from "../events/parse-event.js";
import type { RawEvent } from "../events/raw-event.js";
import { checkLimit, LIMITS } from "../limits.js";
import { type Batch, commitBatch } from "../store/commit-batch.js";
import type { NewDeadLetter } from "../store/dead-letters.js";
import type { Store } from "../store/store.js";
import { decidedResult, type Report, setAsideResult, toReport } from "./report.js";
import { WriteQueue } from "./write-queue.js";

export interface Delivery<Event extends RawEvent = RawEvent> {
  /** The name under which `status` and the metrics show these events. */
  source: string;
  events: Event[];
  /** The size of the input, which counts against the write queue. */
  bytes: number;
  /** Says where an invalid event came from. Without it, no dead letters are kept. */
  locate?(event: Event): Pick<NewDeadLetter, "origin" | "identity">;
}

export interface IngestorOptions {
  now(): number;
  maxClockSkewMs: number;
}

interface IngestorEvents {
  committed: [appended: LogSegment | null, seconds: number];
  delivered: [source: string, report: Report];
}

/** The one write path. Every source hands its events here, and acknowledges them afterwards. */
export class Ingestor extends EventEmitter<IngestorEvents> {
  private readonly queue: WriteQueue;

  constructor(
    private readonly store: Store,
    private readonly options: IngestorOptions,
  ) {
    super();
    this.queue = new WriteQueue((batch) => this.commit(batch), store.writers);
  }

  get queuedEvents(): number {
    return this.queue.length;
  }

  /** Resolves once all of the delivery is committed. After UNAVAILABLE it is safe to repeat. */
  async ingest<Event extends RawEvent>(delivery: Delivery<Event>): Promise<Report> {
    checkLimit("events in a request", delivery.events.length, LIMITS.eventsPerRequest);
    const { batch, setAside } = this.prepare(delivery);
    const decisions = await this.queue.submit(batch, delivery.bytes);

    let next = 0;
    const report = toReport(
      setAside.map((aside) =>
        aside ? setAsideResult(aside) : decidedResult(decisions[next++] as Decision),
      ),
    );
    this.emit("delivered", delivery.source, report);
    return report;
  }

  close(): Promise<void> {
    return this.queue.close();
  }

  /** `setAside` has an entry for each event: null where it became the batch's next candidate. */
  private prepare<Event extends RawEvent>({
    events,
    locate,
  }: Delivery<Event>): {
    batch: Batch;
    setAside: (SetAside | null)[];
  } {
    const latestComputeTs = timestampAt(this.options.now() + this.options.maxClockSkewMs);
    const batch: Batch = { candidates: [], deadLetters: [] };
    const setAside = events.map((event) => {
      const parsed = event.problem
        ? ({ outcome: "INVALID", eventId: null, reason: event.problem } satisfies SetAside)
        : parseEvent(event.value, latestComputeTs);
      if (!("outcome" in parsed)) {
        batch.candidates.push(toCandidate(parsed));
        return null;
      }
      if (parsed.outcome === "INVALID" && locate) {
        batch.deadLetters.push({ ...locate(event), reason: parsed.reason, body: bodyOf(event) });
      }
      return parsed;
    });
    return { batch, setAside };
  }

  private async commit(batch: Batch): Promise<Decision[]> {
    const started = performance.now();
    const now = timestampAt(this.options.now());
    const { decisions, appended } = await commitBatch(this.store.pipeline, batch, now);
    this.emit("committed", appended, (performance.now() - started) / 1000);
    return decisions;
  }
}

function bodyOf({ body, value }: RawEvent): Uint8Array {
  return (body ?? Buffer.from(JSON.stringify(value ?? null))).subarray(0, LIMITS.eventBytes);
}
