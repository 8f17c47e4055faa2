import type { Admitted } from "../api/operations/documents.js";
import { ServiceError } from "../base/errors.js";
import { checkLimit, KiB } from "../base/limits.js";
import { type Caller, hasRole } from "../domain/caller.js";
import type { Expectation } from "../ingest/write-queue.js";
import type { ByteBudget, Hold } from "../overload/byte-budget.js";
import type { Capacity } from "../overload/capacity.js";
import { footprintOf } from "../overload/footprint.js";

export interface Sender {
  caller: Caller;
  /** Null unless it is held to an anonymous client's limits. */
  client: string | null;
}

/** A GraphQL request above this size, from a caller that may write, is taken to be a write. */
export const SMALL_REQUEST_BYTES = 64 * KiB;
/** What any operation takes, besides its input. */
const OPERATION_BYTES = 4 * KiB;
/** A subscription also keeps its variables as a filter, and in the feed's index. */
const SUBSCRIPTION_COPIES = 3;

/** Gives each request, on either transport, its room in memory before it takes that room up. */
export class Intake {
  private readonly documents = new Map<ByteBudget, Map<Admitted, { hold: Hold; users: number }>>();

  constructor(
    readonly capacity: Capacity,
    readonly expectWrite: () => Expectation,
  ) {}

  open(sender: Sender, kind: "graphql" | "events"): RequestRoom {
    return new RequestRoom(this, sender, kind);
  }

  /** Counts a document once in a budget, however many use it. Returns the end of this use. */
  holdDocument(budget: ByteBudget, document: Admitted, client: string | null): () => void {
    const held = this.documents.get(budget) ?? new Map();
    this.documents.set(budget, held);
    const use = held.get(document) ?? { hold: budget.hold(client), users: 0 };
    if (!use.hold.tryResize(document.bytes)) throw noRoom();
    use.users++;
    held.set(document, use);
    return () => {
      if (--use.users > 0) return;
      use.hold.release();
      held.delete(document);
    };
  }
}

/** One request's room. Whatever asks for more throws UNAVAILABLE where there is none. */
export class RequestRoom {
  private hold: Hold;
  private bodyBytes = 0;
  private isWrite = false;
  private expectation: Expectation | null = null;
  private releaseDocument: (() => void) | null = null;
  /** Set while the body is arriving. */
  private evict: (() => void) | null = null;

  constructor(
    private readonly intake: Intake,
    private readonly sender: Sender,
    private readonly kind: "graphql" | "events",
  ) {
    this.hold = intake.capacity.budgets.requests.hold(sender.client);
  }

  /** Makes sure of room for a body of this size in all. */
  reserve(bytes: number): void {
    if (bytes <= this.bodyBytes) return;
    const isLarge = bytes > SMALL_REQUEST_BYTES && hasRole(this.sender.caller, "ingest");
    const { writes } = this.intake.capacity.budgets;
    if (!this.isWrite && (isLarge || this.kind === "events")) {
      this.moveTo(writes);
      this.isWrite = true;
      this.expectation = this.intake.expectWrite();
    }
    if (!this.hold.tryResize(OPERATION_BYTES + bytes)) throw noRoom();
    if (!writes.evictUntil(() => this.expectation?.tryResize(bytes) ?? true)) throw noRoom();
    this.bodyBytes = bytes;
  }

  /** Until `arrived`, a sender that makes no more progress may lose its room to another. */
  awaitSender(evict: () => void): void {
    this.evict = () => {
      this.release();
      evict();
    };
    this.hold.markIdle(this.evict);
  }

  arrived(): void {
    this.evict = null;
    this.hold.markBusy();
  }

  /** Call it as the request is parsed: from then on, the write queue counts its real events. */
  start(): void {
    this.expectation?.withdraw();
    this.expectation = null;
  }

  /** Counts what an operation keeps while it runs, which can be far more than its text. */
  keep(document: Admitted, parsed: unknown, isSubscription = false): void {
    const { requests, subscriptions } = this.intake.capacity.budgets;
    const budget = isSubscription ? subscriptions : requests;
    if (isSubscription) this.moveTo(subscriptions);
    // A write is counted by its body alone.
    else if (this.isWrite) return;

    const { client } = this.sender;
    const copies = isSubscription ? SUBSCRIPTION_COPIES : 1;
    const bytes = OPERATION_BYTES + this.bodyBytes + footprintOf(parsed) * copies;
    // No retry would find room for this.
    checkLimit("bytes of a parsed request", bytes + document.bytes, budget.largestHold(client));
    if (!this.hold.tryResize(bytes)) throw noRoom();
    this.releaseDocument = this.intake.holdDocument(budget, document, client);
  }

  release(): void {
    this.start();
    this.hold.release();
    this.releaseDocument?.();
    this.releaseDocument = null;
  }

  private moveTo(budget: ByteBudget): void {
    this.hold.release();
    this.hold = budget.hold(this.sender.client);
    // A body of no declared length turns out to be a write only as it arrives.
    if (this.evict) this.hold.markIdle(this.evict);
  }
}

function noRoom(): ServiceError {
  const message = "The service has no room for this request now. It is safe to retry.";
  return new ServiceError("UNAVAILABLE", message);
}
