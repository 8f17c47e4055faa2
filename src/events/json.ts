export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether arrays and objects nest more than `depth` deep. Looks no deeper than that. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  // With no callback, which would make every call allocate.
  if (Array.isArray(value)) {
    for (const item of value) if (nestsDeeperThan(item, depth - 1)) return true;
  } else {
    for (const name in value) if (nestsDeeperThan(value[name as never], depth - 1)) return true;
  }
  return false;
}
