/** What the board asks of the API for an admin, each with the type of its answer. */
import { PAGE_INFO } from "./operations.js";

export const STATUS = `query Status {
  status {
    deadLetterCount
    configError
    sources { name lastReceivedAt lastAcceptedAt lastRefusedAt lastRefusal lastError }
    webhooks { name lastDeliveredAt lastAttemptAt nextRetryAt behindSeconds lastError }
  }
}`;
export interface Status {
  deadLetterCount: number;
  configError: string | null;
  sources: Source[];
  webhooks: Webhook[];
}
export interface Source {
  name: string;
  lastReceivedAt: string | null;
  lastAcceptedAt: string | null;
  lastRefusedAt: string | null;
  lastRefusal: string | null;
  lastError: string | null;
}
export interface Webhook {
  name: string;
  lastDeliveredAt: string | null;
  lastAttemptAt: string | null;
  nextRetryAt: string | null;
  behindSeconds: number;
  lastError: string | null;
}

export const LETTER_SUMMARY = `query LetterSummary($cause: String) {
  status { deadLetterCount deadLetterCauses { cause count } }
  deadLetters(cause: $cause, newestFirst: true, first: 1) { items { id } }
}`;
export interface LetterSummary {
  status: { deadLetterCount: number; deadLetterCauses: Cause[] };
  deadLetters: { items: { id: string }[] };
}
export interface Cause {
  cause: string;
  count: number;
}

export const DEAD_LETTERS = `query DeadLetters($cause: String, $first: Int!, $after: String) {
  deadLetters(cause: $cause, newestFirst: true, first: $first, after: $after) {
    items { id replayable origin reason body receivedAt } ${PAGE_INFO}
  }
}`;
export interface DeadLetter extends LetterId {
  origin: string;
  reason: string;
  body: string;
  receivedAt: string;
}

export const LETTER_IDS = `query LetterIds($cause: String!, $first: Int!, $after: String) {
  deadLetters(cause: $cause, newestFirst: true, first: $first, after: $after) {
    items { id replayable } ${PAGE_INFO}
  }
}`;
export interface LetterId {
  id: string;
  replayable: boolean;
}

export const REPLAY = `mutation Replay($ids: [ID!]!) {
  replayDeadLetters(ids: $ids) { results { outcome code reason } }
}`;
export interface Replay {
  replayDeadLetters: { results: ReplayResult[] };
}
export interface ReplayResult {
  outcome: "ACCEPTED" | "STALE" | "DUPLICATE" | "IGNORED" | "INVALID";
  code: "NO_SUCH_LETTER" | null;
  reason: string | null;
}

export const DISCARD = "mutation Discard($ids: [ID!]!) { discardDeadLetters(ids: $ids) }";
export interface Discard {
  discardDeadLetters: number;
}
