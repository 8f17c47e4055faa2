import { ServiceError } from "./errors.js";

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Every fixed limit that a user can meet. Raising one is safe; lowering one breaks callers. */
export const LIMITS = {
  // Nine ids must fit in one PostgreSQL index entry of 2,704 bytes.
  idBytes: 255,
  futureWindows: 1_000,
  itemAttributesBytes: 64 * KiB,
  itemAttributesDepth: 32,
  eventBytes: MiB,
  gzipRatio: 500,

  requestBytes: 16 * MiB,
  readerRequestBytes: MiB,
  eventsPerRequest: 10_000,
  variablesDepth: 128,
  variableItems: 10_000,
  listItems: 1_000,
  searchWords: 20,
  // Each letter becomes a pattern of all its accented forms, which takes 0.2 ms to compile.
  searchCharacters: 500,
  pageItems: 1_000,
  retireStepRecords: 5_000,
  snapshotRecords: 10_000,
  snapshotBytes: 32 * MiB,
  replyBytes: 24 * MiB,
  itemReplyBytes: 4 * MiB,

  documentTokens: 50_000,
  documentLines: 50_000,
  documentSelections: 2_000,
  documentDepth: 10,
  documentAliases: 100,
  introspectionAliases: 10,
  aliasLength: 1_000,
  documentRows: 10_000,
  documentBytes: 64 * MiB,

  stockProducts: 250,
  basketLines: 100,
  pickupStores: 50,
  // Ten lines at 2,000 stores, with some to spare for finding those stores.
  stockLookups: 22_000,
  variants: 1_000,
  parentsPerCall: 10_000,
  variantsPerCall: 50_000,
  explainedRecords: 1_000,

  operationsPerSocket: 200,
  queuedEvents: 50_000,
  queuedBytes: 64 * MiB,
} as const;

export function limitExceeded(
  what: string,
  max: number,
  limit?: ServiceError["limit"],
): ServiceError {
  return new ServiceError("LIMIT_EXCEEDED", `The limit for ${what} is ${max}.`, { limit });
}

export function checkLimit(what: string, actual: number, limit: number): void {
  if (actual > limit) throw limitExceeded(what, limit);
}
