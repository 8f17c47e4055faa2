import {
  createSourceEventStream,
  type ExecutionArgs,
  type ExecutionResult,
  execute,
} from "graphql";

type Result = ExecutionResult | Promise<ExecutionResult>;

/** For each feed item, its result under each operation. It lives as long as the item does. */
const resultsByItem = new WeakMap<object, Map<string, Result>>();

/**
 * Like GraphQL's own `subscribe`, but subscribers with the same `operationKey` share one execution
 * of each update. That is sound because no field of an update depends on who asks.
 */
export async function subscribeShared(
  args: ExecutionArgs,
  operationKey: string,
): Promise<AsyncIterableIterator<ExecutionResult>> {
  const stream = await createSourceEventStream(args);
  const source = Symbol.asyncIterator in stream ? stream[Symbol.asyncIterator]() : null;

  const results: AsyncIterableIterator<ExecutionResult> = {
    [Symbol.asyncIterator]: () => results,
    async next() {
      // Thrown from here, a refusal reaches the client as the operation's error, not as its data.
      if (!source) throw (stream as ExecutionResult).errors?.[0];
      const next = await source.next();
      if (next.done) return next;
      const result = executeOnce(args, operationKey, next.value as object);
      return { value: result instanceof Promise ? await result : result };
    },
    async return() {
      await source?.return?.();
      return { done: true, value: undefined };
    },
  };
  return results;
}

function executeOnce(args: ExecutionArgs, operationKey: string, item: object): Result {
  let results = resultsByItem.get(item);
  if (!results) {
    results = new Map();
    resultsByItem.set(item, results);
  }
  let result = results.get(operationKey);
  if (!result) {
    result = execute({ ...args, rootValue: item });
    results.set(operationKey, result);
  }
  return result;
}
