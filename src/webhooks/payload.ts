/** A change as receivers get it. A public format: fields may be added, and never changed. */
import type { Change, Transition } from "../domain/change.js";
import { encodeCursor } from "../domain/cursor.js";
import { availabilityId, type Qualifier, type Scope } from "../domain/key.js";
import type { Timestamp } from "../domain/timestamp.js";
import { sellableIn, type Window, type Windows } from "../domain/window.js";

export interface ChangePayload {
  cursor: string;
  availabilityId: string;
  availability: RecordPayload;
  previousSellableQuantity: number | null;
  transition: Transition | null;
}

interface RecordPayload extends Record<Qualifier, string | null>, Windows<WindowPayload> {
  id: string;
  scope: Scope;
  productId: string;
  shipNode: string | null;
  distributionGroupId: string | null;
  deliveryMethod: string;
  computeTs: Timestamp;
  eventId: string | null;
  eventTime: Timestamp | null;
  acceptedAt: Timestamp;
  sellableQuantity: number;
  known: boolean;
  inStock: boolean;
  retired: boolean;
  itemAttributes: unknown;
}

interface WindowPayload extends Window {
  sellableQuantity: number;
}

export function toPayload(change: Change): ChangePayload {
  const { record, figure, previousSellableQuantity, transition } = change;
  const { key } = record;
  const id = availabilityId(record.encodedKey);
  const availability: RecordPayload = {
    id,
    scope: key.scope,
    productId: key.productId,
    shipNode: key.scope === "NODE" ? key.location : null,
    distributionGroupId: key.scope === "NETWORK" ? key.location : null,
    deliveryMethod: key.deliveryMethod,
    unitOfMeasure: key.unitOfMeasure || null,
    productClass: key.productClass || null,
    segmentType: key.segmentType || null,
    segment: key.segment || null,
    tenantId: key.tenantId || null,
    computeTs: record.computeTs,
    eventId: record.eventId,
    eventTime: record.eventTime,
    acceptedAt: record.acceptedAt,
    sellableQuantity: figure ?? 0,
    known: figure !== null,
    inStock: Boolean(figure),
    retired: record.retired,
    currentAvailability: toWindowPayload(record.currentAvailability),
    futureAvailability: record.futureAvailability.map(toWindowPayload),
    itemAttributes: record.itemAttributes,
  };
  const cursor = encodeCursor(change.cursor);
  return { cursor, availabilityId: id, availability, previousSellableQuantity, transition };
}

function toWindowPayload(window: Window): WindowPayload {
  return { ...window, sellableQuantity: sellableIn(window) };
}
