import "reflect-metadata";
import { hash } from "node:crypto";
import { type Cursor, encodeCursor } from "../availability/cursor.js";
import { sellableIn } from "../availability/window.js";
import { AvailabilityChange } from "../graphql/types/change.js";
import { type ChangeRow, decodeFeedRow } from "../store/log/read-changes.js";
import type { PendingMessage } from "../store/webhooks/lease.js";

/** One request to a receiver. */
export interface Message {
  pending: PendingMessage;
  body: Buffer;
}

/** A change as JSON, with every field of the API's that takes no argument. */
export function formatChange(row: ChangeRow): string {
  const change = new AvailabilityChange(decodeFeedRow(row));
  const { availability } = change;
  for (const window of [availability.currentAvailability, ...availability.futureAvailability]) {
    Object.assign(window, { sellableQuantity: sellableIn(window) });
  }
  return JSON.stringify({ ...change, availability: { ...availability, id: availability.id } });
}

/**
 * The id rests on `end`, whose token differs where a restored log has reused its position. The
 * digest tells apart webhooks that share a receiver, and a gap from the changes that it skips.
 */
export function newPendingMessage(
  webhook: string,
  after: Cursor,
  positions: number[],
  end: Cursor,
): PendingMessage {
  const digest = hash("sha256", JSON.stringify([webhook, encodeCursor(after), positions]));
  const id = `msg_${encodeCursor(end)}_${digest.slice(0, 16)}`;
  return { id, timestamp: new Date().toISOString(), positions, end };
}

export function changesMessage(pending: PendingMessage, formattedChanges: string[]): Message {
  return toMessage("availability.changed", pending, `{"changes":[${formattedChanges.join()}]}`);
}

export function gapMessage(pending: PendingMessage, after: Cursor): Message {
  const data = { after: encodeCursor(after), resumesAfter: encodeCursor(pending.end) };
  return toMessage("availability.gap", pending, JSON.stringify(data));
}

export function isGap({ positions }: PendingMessage): boolean {
  return positions.length === 0;
}

function toMessage(type: string, pending: PendingMessage, data: string): Message {
  const body = `{"type":"${type}","timestamp":"${pending.timestamp}","data":${data}}`;
  return { pending, body: Buffer.from(body) };
}
