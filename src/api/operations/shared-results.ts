import { hash } from "node:crypto";
import { type ExecutionArgs, execute } from "graphql";
import { MiB } from "../../base/limits.js";
import type { GraphQLRequest } from "./documents.js";
import type { ErrorFormatter } from "./format-error.js";

/** Past this, the results are forgotten, since an item may wait long in a stalled queue. */
const CACHE_BYTES = 8 * MiB;
/** They are forgotten this often too, since `sellableAt` follows the clock. */
const CACHE_MS = 1_000;

/** Equal for subscriptions with the same document and variables. */
export function operationKeyOf({ query, operationName, variables }: GraphQLRequest): string {
  return hash("sha256", JSON.stringify([query, operationName, variables]), "base64");
}

/**
 * Lets subscriptions with one key share one execution and one serialisation of each item. That is
 * sound only while no field's value depends on who asks: a caller decides which items it gets.
 */
export class SharedResults {
  private byItem = new WeakMap<object, Map<string, string>>();
  private bytes = 0;
  private expiresAt = 0;

  constructor(private readonly formatError: ErrorFormatter) {}

  /** The result as JSON. */
  resultOf(item: object, operationKey: string, args: ExecutionArgs): string | Promise<string> {
    if (this.bytes > CACHE_BYTES || performance.now() >= this.expiresAt) this.forget();
    return this.byItem.get(item)?.get(operationKey) ?? this.execute(item, operationKey, args);
  }

  private async execute(item: object, operationKey: string, args: ExecutionArgs): Promise<string> {
    const { data, errors } = await execute({ ...args, rootValue: item });
    const json = JSON.stringify({ data, errors: errors?.map(this.formatError) });
    this.bytes += json.length;
    this.byItem.set(item, (this.byItem.get(item) ?? new Map()).set(operationKey, json));
    return json;
  }

  private forget(): void {
    this.byItem = new WeakMap();
    this.bytes = 0;
    this.expiresAt = performance.now() + CACHE_MS;
  }
}
