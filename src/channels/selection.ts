/** Which records count for a channel's answer. */

import type { Channel } from "../domain/channel/channel.js";
import type { Filter } from "../domain/filter.js";
import { normaliseId } from "../domain/key.js";
import { type KeyRange, keyRange } from "../store/filter-sql.js";

/** What one answer is about: a product, for shipping or else for pickup at a store. */
export interface Subject {
  productId: string;
  storeId: string | null;
}

/** A subject as records name it, whichever way it was spelled. */
export function normaliseSubject({ productId, storeId }: Subject): Subject {
  return { productId: normaliseId(productId), storeId: storeId && normaliseId(storeId) };
}

const NONE: ReadonlySet<string> = new Set();

/** Whether an answer adds up many nodes, rather than reading one location. */
export function isSum({ shipping }: Channel, storeId: string | null): boolean {
  return storeId === null && shipping.distributionGroupId === undefined;
}

/** Up to this many ship nodes are each looked up, rather than sought among all of a product's. */
const MAX_NODES_LOOKED_UP = 20;

/** The keys that hold all of a subject's records, and few others. */
export function rangesOf(channel: Channel, subject: Subject): KeyRange[] {
  const { productId, storeId } = normaliseSubject(subject);
  if (storeId !== null)
    return [keyRange("NODE", productId, storeId, channel.pickup.deliveryMethod)];
  const { distributionGroupId: group, shipNodes, deliveryMethod } = channel.shipping;
  if (group !== undefined) return [keyRange("NETWORK", productId, group, deliveryMethod)];
  if (!shipNodes || shipNodes.size > MAX_NODES_LOOKED_UP) return [keyRange("NODE", productId)];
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
