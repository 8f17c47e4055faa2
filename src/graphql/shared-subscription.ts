import { createSourceEventStream, type ExecutionArgs, execute, type GraphQLError } from "graphql";
import { ServiceError } from "../errors.js";

export interface SharedSubscription {
  args: ExecutionArgs;
  /** Equal for subscriptions with the same document and variables. */
  operationKey: string;
  formatError(error: GraphQLError): unknown;
  /** Takes one result as JSON. Returns a promise where the next must wait. */
  send(result: string): Promise<void> | undefined;
}

/** For each feed item, its result under each operation. It lives as long as the item does. */
const resultsByItem = new WeakMap<object, Map<string, string | Promise<string>>>();

/**
 * Runs a subscription so that those with one `operationKey` share one execution and one
 * serialisation of each update, which is sound because no field of it depends on who asks.
 * Results go to `send`. The iterator yields none: it only ends, fails, or is ended.
 */
export async function subscribeShared(
  subscription: SharedSubscription,
): Promise<AsyncIterableIterator<never>> {
  const stream = await createSourceEventStream(subscription.args).catch(() => ({
    errors: [new ServiceError("BAD_USER_INPUT", "A subscription must not skip its one field.")],
  }));
  const items = Symbol.asyncIterator in stream ? stream[Symbol.asyncIterator]() : null;

  const iterator: AsyncIterableIterator<never> = {
    [Symbol.asyncIterator]: () => iterator,
    async next() {
      // Thrown from here, a refusal reaches the client as the operation's error, not as its data.
      if (!items) throw (stream as { errors: readonly Error[] }).errors[0];
      for (let item = await items.next(); !item.done; item = await items.next()) {
        const result = resultOf(subscription, item.value as object);
        const sending = subscription.send(typeof result === "string" ? result : await result);
        if (sending) await sending;
      }
      return { done: true, value: undefined };
    },
    async return() {
      await items?.return?.();
      return { done: true, value: undefined };
    },
  };
  return iterator;
}

function resultOf(subscription: SharedSubscription, item: object): string | Promise<string> {
  const { args, operationKey, formatError } = subscription;
  const results = resultsByItem.get(item) ?? new Map<string, string | Promise<string>>();
  const known = results.get(operationKey);
  if (known) return known;

  const serialising = Promise.resolve(execute({ ...args, rootValue: item })).then(
    ({ data, errors }) => {
      const json = JSON.stringify({ data, errors: errors?.map(formatError) });
      results.set(operationKey, json);
      return json;
    },
  );
  resultsByItem.set(item, results.set(operationKey, serialising));
  return serialising;
}
