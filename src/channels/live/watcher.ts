import { answerStock, type StockAnswer, sameAnswer } from "../../domain/channel/answers.js";
import type { Channel } from "../../domain/channel/channel.js";
import type { AnswerStep, Timeline } from "../../domain/channel/timeline.js";
import { stepsFrom } from "../../domain/figure.js";
import { momentAt } from "../../domain/timestamp.js";
import type { Reservation } from "../../overload/budget.js";
import { type ProductAnswer, toProductAnswer } from "../product-answer.js";
import type { Subject } from "../selection.js";

export type Listener = (answer: ProductAnswer) => void;

/** How far ahead a watcher remembers. Past that, it reads again. */
const STEPS_KEPT = 16;
const UNKNOWN: StockAnswer = { level: "UNKNOWN", quantity: null, availableFrom: null };

/** The present answer about one subject, shared by all in this process who subscribe to it. */
export class Watcher {
  /** Null until the first read. One object for each answer, so that its pushes share their JSON. */
  private answer: ProductAnswer | null = null;
  /** When the clock alone next calls for `follow`, in milliseconds since the epoch. */
  dueAt = Number.POSITIVE_INFINITY;
  /** The anonymous client whose turn its reads wait for. Null once anyone else has joined. */
  soleClient: string | null = null;
  private readonly listeners = new Set<Listener>();
  /**
   * Those who wait for a read that begins after they came. The present answer may be older than
   * what they were told a moment ago, by a query or by another replica.
   */
  private readonly joining = new Map<Listener, number>();
  private reads = 0;
  private steps: AnswerStep[] = [];
  /** From when the steps no longer say what holds. */
  private validUntil = Number.POSITIVE_INFINITY;

  constructor(
    private readonly channel: Channel,
    readonly subject: Subject,
    readonly reservation: Reservation,
  ) {}

  get isIdle(): boolean {
    return this.listeners.size + this.joining.size === 0;
  }

  join(listener: Listener, client: string | null): void {
    this.soleClient = this.isIdle || this.soleClient === client ? client : null;
    this.joining.set(listener, this.reads);
  }

  leave(listener: Listener): void {
    this.joining.delete(listener);
    this.listeners.delete(listener);
  }

  /** Call it as a read is sent, and `finishRead` with its result. Reads must not overlap. */
  beginRead(): void {
    this.reads++;
  }

  finishRead(timeline: Timeline, nowMs: number): void {
    // Steps may have passed during the read.
    const steps = stepsFrom(timeline.steps, momentAt(nowMs));
    this.steps = steps.slice(0, STEPS_KEPT);
    this.validUntil = millisecondOf(steps[STEPS_KEPT]);
    this.follow(nowMs);
    for (const [listener, readsBefore] of this.joining) {
      if (readsBefore === this.reads) continue;
      this.joining.delete(listener);
      this.listeners.add(listener);
      listener(this.answer as ProductAnswer);
    }
  }

  /** Takes back an answer that has run out, where the read for the next one has failed. */
  failRead(nowMs: number): void {
    if (this.needsRead(nowMs)) this.publish(UNKNOWN);
  }

  needsRead(nowMs: number): boolean {
    return nowMs >= this.validUntil;
  }

  /** Moves the answer on to this moment. */
  follow(nowMs: number): void {
    const now = momentAt(nowMs);
    this.steps = stepsFrom(this.steps, now);
    this.dueAt = Math.min(this.validUntil, millisecondOf(this.steps[1]));
    this.publish(answerStock(this.channel, { steps: this.steps }, now));
  }

  private publish(answer: StockAnswer): void {
    if (this.answer && sameAnswer(this.answer, answer)) return;
    this.answer = toProductAnswer(this.channel, this.subject, answer);
    for (const listener of this.listeners) listener(this.answer);
  }
}

function millisecondOf(step: AnswerStep | undefined): number {
  return step ? Date.parse(step.from) : Number.POSITIVE_INFINITY;
}
