/** Which records count for a channel's answer. */

import { quote, ServiceError } from "../base/errors.js";
import type { Channel } from "../domain/channel/channel.js";
import { normaliseSubject, type Subject } from "../domain/channel/subject.js";
import type { Filter } from "../domain/filter.js";
import { normaliseId } from "../domain/key.js";
import { COST } from "../overload/cost.js";
import { type KeyRange, keyRange } from "../store/filter-sql.js";

const NONE: ReadonlySet<string> = new Set();

/** Whether an answer adds up many nodes, rather than reading one location. */
export function isSum({ shipping }: Channel, storeId: string | null): boolean {
  return storeId === null && shipping.distributionGroupId === undefined;
}

/** With no stores file, any node is a store. */
export function isStore({ pickup: { stores } }: Channel, storeId: string): boolean {
  return !stores || stores.has(normaliseId(storeId));
}

export function checkStore(channel: Channel, storeId: string): void {
  if (isStore(channel, storeId)) return;
  throw new ServiceError("BAD_USER_INPUT", `This channel has no store ${quote(storeId)}.`);
}

/** What it takes to read one answer from the records, in look-ups. */
export function costOf(channel: Channel, storeId: string | null): number {
  return isSum(channel, storeId) ? COST.sum : 1;
}

/** Up to this many ship nodes are each looked up, rather than sought among all of a product's. */
const MAX_NODES_LOOKED_UP = 20;

export function readsAllNodes({ shipping: { shipNodes } }: Channel): boolean {
  return !shipNodes || shipNodes.size > MAX_NODES_LOOKED_UP;
}

/** The keys that hold all of a subject's records, and few others. */
export function rangesOf(channel: Channel, subject: Subject): KeyRange[] {
  const { productId, storeId } = normaliseSubject(subject);
  if (storeId !== null)
    return [keyRange("NODE", productId, storeId, channel.pickup.deliveryMethod)];
  const { distributionGroupId: group, shipNodes, deliveryMethod } = channel.shipping;
  if (group !== undefined) return [keyRange("NETWORK", productId, group, deliveryMethod)];
  if (!shipNodes || readsAllNodes(channel)) return [keyRange("NODE", productId)];
  return [...shipNodes].map((node) => keyRange("NODE", productId, node, deliveryMethod));
}

/** What a record of the right product, and for pickup of the right store, must also be. */
export function filterOf(channel: Channel, purpose: "shipping" | "pickup"): Filter {
  const { tenantId, unitOfMeasure, productClass, segmentType, segment, shipping } = channel;
  const group = purpose === "shipping" ? shipping.distributionGroupId : undefined;
  const nodes = purpose === "shipping" ? shipping.shipNodes : undefined;
  return {
    locations:
      group === undefined
        ? { NODE: nodes, NETWORK: NONE }
        : { NODE: NONE, NETWORK: new Set([group]) },
    deliveryMethods: new Set([channel[purpose].deliveryMethod]),
    tenantId,
    unitOfMeasure,
    productClass,
    segmentType,
    segment,
  };
}
