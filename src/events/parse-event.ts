import { quote } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { type Key, normaliseDeliveryMethod, type Scope } from "../domain/key.js";
import { type Problem, prefixed, problemOf } from "../domain/problem.js";
import type { Update } from "../domain/record.js";
import { type Timestamp, toSortable } from "../domain/timestamp.js";
import type { Window } from "../domain/window.js";
import { Fields, InvalidEvent } from "./fields.js";
import { isObject, type JsonObject, nestsDeeperThan } from "./json.js";
import { decodeJson } from "./raw-event.js";
import { unwrap } from "./wrappers.js";

/** An event that never reaches the freshness rule. */
export type Rejection = { eventId: string | null } & (
  | { outcome: "IGNORED"; reason: string }
  | ({ outcome: "INVALID" } & Problem)
);

interface EventType {
  scope: Scope;
  isSnapshot: boolean;
}

const TYPES = new Map<string, EventType>([
  ["productAvailability.v2", { scope: "NODE", isSnapshot: false }],
  ["productAvailabilitySnapshot.v2", { scope: "NODE", isSnapshot: true }],
  ["dgAvailabilityChange.v2", { scope: "NETWORK", isSnapshot: false }],
  ["dgAvailabilitySnapshot.v2", { scope: "NETWORK", isSnapshot: true }],
  ["dgAvailabilitySnapshot", { scope: "NETWORK", isSnapshot: true }],
]);

const IGNORED_TYPES = new Set<unknown>([
  "supplyChange",
  "supplyChange.v2",
  "availableSupplyChange.v2",
  "availableSupplySnapshot.v2",
  "supplySnapshot",
  "demandChange",
  "demandSnapshot",
]);

const BASE64 = /^[\w+/\r\n-]*={0,2}$/;

/**
 * Turns an event into an update. It refuses whatever PostgreSQL would, because the event shares a
 * transaction with others. A computeTs past `latestComputeTs` would freeze its record.
 */
export function parseEvent(
  sent: unknown,
  latestComputeTs: Timestamp,
  boundTenantId?: string,
): Update | Rejection {
  const value = unwrap(sent);
  let eventId: string | null = null;
  try {
    if (!isObject(value)) {
      throw new InvalidEvent(problemOf("an event must be an object", `, but is ${quote(value)}`));
    }
    const event = new Fields(value);
    // It names no record, and its producer looks for it as it was sent.
    eventId = unsetIfInvalid(() => event.id("id", (id) => id.trim()));
    if (isV1Batch(value)) {
      if (holdsOnlyIgnoredTypes(value.eventbatch)) {
        return { outcome: "IGNORED", eventId, reason: "the eventbatch is not about availability" };
      }
      throw new InvalidEvent(
        problemOf("the v1 eventbatch envelope is not supported: send v2 events"),
      );
    }
    const type = event.id("type") ?? event.missing("type");
    if (IGNORED_TYPES.has(type)) {
      return {
        outcome: "IGNORED",
        eventId,
        reason: `type ${quote(type)} is not about availability`,
      };
    }
    const { scope, isSnapshot } =
      TYPES.get(type) ??
      event.wrong("type", `one of ${[...TYPES.keys()].join(", ")}`, "one of the known types");
    const data = readData(event);
    return {
      key: readKey(data, scope, boundTenantId),
      computeTs: readComputeTs(data, latestComputeTs),
      eventId,
      eventTime: unsetIfInvalid(() => event.timestamp("time")),
      currentAvailability: readWindow(data.object("currentAvailability")),
      futureAvailability: data.objects("futureAvailability", LIMITS.futureWindows).map(readWindow),
      itemAttributes:
        isSnapshot && data.given("itemAttributes") === null ? undefined : readItemAttributes(data),
    };
  } catch (error) {
    if (!(error instanceof InvalidEvent)) throw error;
    return { outcome: "INVALID", eventId, ...error.problem };
  }
}

/** For a field that decides nothing, and so must not void the figures. */
function unsetIfInvalid<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof InvalidEvent) return null;
    throw error;
  }
}

function isV1Batch(event: JsonObject): boolean {
  return typeof event.type === "string"
    ? /eventbatch/i.test(event.type)
    : Object.keys(event).some((name) => /eventbatch/i.test(name));
}

function holdsOnlyIgnoredTypes(batches: unknown): boolean {
  if (!Array.isArray(batches)) return false;
  const events: unknown[] = batches.flatMap((batch) => (isObject(batch) ? batch.events : null));
  return (
    events.length > 0 && events.every((event) => isObject(event) && IGNORED_TYPES.has(event.code))
  );
}

function readData(event: Fields): Fields {
  const data = event.given("data") ?? readBase64Data(event) ?? event.missing("data");
  return Fields.of(unwrap(data), "data");
}

function readBase64Data(event: Fields): unknown {
  const text = event.given("data_base64");
  if (text === null) return null;
  // Node would pass over whatever is not base64.
  if (typeof text !== "string" || !BASE64.test(text.trim())) event.wrong("data_base64", "base64");
  const { value, problem } = decodeJson(Buffer.from(text, "base64"));
  if (problem) throw new InvalidEvent(prefixed("data_base64 is", problem));
  return value;
}

function readKey(data: Fields, scope: Scope, boundTenantId: string | undefined): Key {
  return {
    scope,
    productId: data.id("productId") ?? data.missing("productId"),
    location:
      scope === "NODE"
        ? (data.id("shipNode") ?? data.missing("shipNode"))
        : (data.id("distributionGroupId") ??
          data.id("distributionGroup") ??
          data.missing("distributionGroupId")),
    deliveryMethod:
      data.id("deliveryMethod", normaliseDeliveryMethod) ?? data.missing("deliveryMethod"),
    unitOfMeasure: data.id("unitOfMeasure") ?? "",
    productClass: data.id("productClass") ?? "",
    segmentType: data.id("segmentType") ?? "",
    segment: data.id("segment") ?? "",
    tenantId: readTenantId(data, boundTenantId),
  };
}

function readTenantId(data: Fields, bound: string | undefined): string {
  const tenantId = data.id("tenantId") ?? bound ?? "";
  if (bound === undefined || tenantId === bound) return tenantId;
  return data.wrong("tenantId", `unset or ${quote(bound)}, the tenant of its sender`);
}

function readComputeTs(data: Fields, latest: Timestamp): Timestamp {
  const computeTs = data.timestamp("computeTs") ?? data.missing("computeTs");
  if (toSortable(computeTs) <= toSortable(latest)) return computeTs;
  const rule = "no further in the future than";
  return data.wrong("computeTs", `${rule} ${latest}`, `${rule} the clock allows`);
}

function readWindow(window: Fields): Window {
  return {
    fromTs: window.timestamp("fromTs"),
    toTs: window.timestamp("toTs"),
    availableQuantity: window.quantity("availableQuantity") ?? window.missing("availableQuantity"),
    fulfillmentAllowed: window.boolean("fulfillmentAllowed") ?? true,
    thresholdLevel: window.integer("thresholdLevel"),
    supplyQuantity: window.quantity("supplyQuantity"),
    demandQuantity: window.quantity("demandQuantity"),
    reservedQuantity: window.quantity("reservedQuantity"),
    consumedSafetyQuantity: window.quantity("consumedSafetyQuantity"),
    shortageQuantity: window.quantity("shortageQuantity"),
    demandShortage: window.quantity("demandShortage"),
    reservationShortage: window.quantity("reservationShortage"),
    safetyShortage: window.quantity("safetyShortage"),
  };
}

function readItemAttributes(data: Fields): unknown {
  const attributes = data.any("itemAttributes");
  if (attributes === null) return null;
  const { itemAttributesDepth: depth, itemAttributesBytes: bytes } = LIMITS;
  if (nestsDeeperThan(attributes, depth) || Buffer.byteLength(JSON.stringify(attributes)) > bytes) {
    data.wrong("itemAttributes", `at most ${bytes} bytes of JSON, nested at most ${depth} deep`);
  }
  return attributes;
}
