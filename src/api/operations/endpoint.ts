import type { Caller } from "../../domain/caller.js";
import type { PaceRead } from "../../feed/push-stream.js";
import type { Meter } from "../../overload/meter.js";
import type { Admission } from "./documents.js";
import type { ReplyBudget } from "./reply-budget.js";

/** What a transport knows of one operation, on HTTP and on the socket alike. */
export interface Operation {
  caller: Caller;
  /** Null unless it is held to an anonymous client's limits. */
  client: string | null;
  meter: Meter;
  requestBytes: number;
  reply: ReplyBudget;
  paceRead: PaceRead;
}

/** A schema as the transports serve it. They know nothing else of it. */
export interface Endpoint {
  admission: Admission;
  /** Whether anyone may call it, from any origin. */
  audience: "public" | "restricted";
  /** Set where it takes plain GETs and persisted queries. With an age, shared caches may keep replies. */
  caching?: { maxAgeSeconds: number | null };
  /** What its resolvers get. It throws for a caller that may not use the endpoint at all. */
  createContext(operation: Operation): object;
}
