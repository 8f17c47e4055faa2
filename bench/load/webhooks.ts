import { setTimeout as sleep } from "node:timers/promises";
import type { Ledger } from "../data/ledger.ts";
import type { Server } from "../servers/server.ts";
import { buildWebhook, HEALTH_REQUEST, onConnections, type Reply } from "./connection.ts";
import { type Outcome, outcomeOf, parseReply } from "./refusals.ts";

export const EVENTS_A_BODY = 1_000;
const RETRY_MS = 1_000;
/** More senders than this share bodies, which would otherwise fill the load's own memory. */
const MAX_BODIES_IN_FLIGHT = 200;
const PREPARED_BODIES_A_SECOND = 50;

export interface Deliveries {
  /** Acknowledged events a second, over the round or up to a later last acknowledgement. */
  rate: number;
  /** For each refusal, the ms from the start of its request. */
  refusalTimes: number[];
  outcomes: Outcome[];
}

interface Body {
  first: number;
  request: Buffer;
  inFlight: boolean;
}

/** The bodies that have yet to be acknowledged, oldest first. */
export class Outbox {
  private readonly ledger: Ledger;
  private bodies: Body[] = [];
  private shared = 0;

  /** Builds ahead of the clock what the senders are likely to need. */
  constructor(ledger: Ledger, senders: number, seconds: number) {
    this.ledger = ledger;
    const count = Math.min(senders, MAX_BODIES_IN_FLIGHT) + seconds * PREPARED_BODIES_A_SECOND;
    while (this.bodies.length < count) this.add();
  }

  /** A refused body goes to the next free sender: held back, it would turn stale, and so cheap. */
  take(): Body {
    const body = this.bodies.find(({ inFlight }) => !inFlight) ?? this.share() ?? this.add();
    body.inFlight = true;
    return body;
  }

  settle(body: Body, outcome: Outcome): void {
    body.inFlight = false;
    if (outcome === "refused") return;
    this.ledger.acknowledge(body.first, EVENTS_A_BODY);
    this.bodies = this.bodies.filter((other) => other !== body);
  }

  private share(): Body | undefined {
    if (this.bodies.length < MAX_BODIES_IN_FLIGHT) return undefined;
    return this.bodies[this.shared++ % this.bodies.length];
  }

  private add(): Body {
    const first = this.ledger.reserve(EVENTS_A_BODY);
    const request = buildWebhook(this.ledger.eventsJson(first, EVENTS_A_BODY));
    const body = { first, request, inFlight: false };
    this.bodies.push(body);
    return body;
  }
}

/** Each sender posts one body after another, and waits a second after a refusal. */
export async function sendWebhooks(
  { port }: Server,
  outbox: Outbox,
  senders: number,
  seconds: number,
): Promise<Deliveries> {
  const outcomes: Outcome[] = [];
  const refusalTimes: number[] = [];
  const start = Promise.withResolvers<number>();
  let [connected, lastAcknowledgedAt] = [0, 0];

  await onConnections(port, senders, async (connection) => {
    // The clock starts once all are connected, so that connecting counts in neither figure.
    await connection.send(HEALTH_REQUEST);
    if (++connected === senders) start.resolve(performance.now());
    const endAt = (await start.promise) + seconds * 1000;
    do {
      const [body, sentAt] = [outbox.take(), performance.now()];
      const outcome = await outcomeOf(async () =>
        checkReport(await connection.exchange(body.request), EVENTS_A_BODY),
      );
      outbox.settle(body, outcome);
      outcomes.push(outcome);
      if (outcome === "answered") {
        lastAcknowledgedAt = performance.now();
      } else {
        refusalTimes.push(performance.now() - sentAt);
        await sleep(RETRY_MS);
      }
    } while (performance.now() < endAt);
  });
  const events = (outcomes.length - refusalTimes.length) * EVENTS_A_BODY;
  const elapsed = Math.max(seconds, (lastAcknowledgedAt - (await start.promise)) / 1000);
  return { rate: events / elapsed, refusalTimes, outcomes };
}

/** Throws a `Refusal` for one, and a fault unless every event was taken as valid. */
export function checkReport(reply: Reply, events: number): void {
  const { accepted, stale, duplicate } =
    parseReply<Record<"accepted" | "stale" | "duplicate", number>>(reply);
  if (accepted + stale + duplicate !== events) {
    throw new Error(`Expected ${events} valid events: ${reply.body.slice(0, 500)}`);
  }
}
