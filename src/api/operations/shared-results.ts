import { hash } from "node:crypto";
import type { ExecutionArgs } from "graphql";
import { MiB } from "../../base/limits.js";
import type { GraphQLRequest } from "./documents.js";
import type { ErrorFormatter } from "./format-error.js";
import { PushSelection } from "./push-selection.js";

/** Past this, the results are forgotten, since an item may wait long in a stalled queue. */
const CACHE_BYTES = 8 * MiB;
/** They are forgotten this often too, since `sellableAt` follows the clock. */
const CACHE_MS = 1_000;

/** An item's result, as JSON. */
export type ResultOf = (item: object) => string | Promise<string>;

/**
 * Lets subscriptions that select the same share one execution and one serialisation of each item. That
 * is sound only while no field's value depends on who asks: a caller decides which items it gets.
 */
export class SharedResults {
  private byItem = new WeakMap<object, Map<string, string>>();
  private bytes = 0;
  private expiresAt = 0;

  constructor(private readonly formatError: ErrorFormatter) {}

  /** For a subscription that has started. */
  resultsFor({ query, operationName }: GraphQLRequest, args: ExecutionArgs): ResultOf {
    const selection = new PushSelection(args);
    const text = JSON.stringify([query, operationName, selection.variables]);
    const key = hash("sha256", text, "base64");
    return (item) => this.resultOf(item, key, selection);
  }

  private resultOf(item: object, key: string, selection: PushSelection): ReturnType<ResultOf> {
    if (this.bytes > CACHE_BYTES || performance.now() >= this.expiresAt) this.forget();
    return this.byItem.get(item)?.get(key) ?? this.execute(item, key, selection);
  }

  private async execute(item: object, key: string, selection: PushSelection): Promise<string> {
    const { data, errors } = await selection.execute(item);
    const json = JSON.stringify({ data, errors: errors?.map(this.formatError) });
    this.bytes += json.length;
    this.byItem.set(item, (this.byItem.get(item) ?? new Map()).set(key, json));
    return json;
  }

  private forget(): void {
    this.byItem = new WeakMap();
    this.bytes = 0;
    this.expiresAt = performance.now() + CACHE_MS;
  }
}
