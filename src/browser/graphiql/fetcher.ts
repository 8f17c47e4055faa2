/** How GraphiQL reaches the service: subscriptions on a socket, and all else over HTTP. */
import { type FormattedExecutionResult, getOperationAST, parse } from "graphql";
import { createClient, type Sink } from "graphql-ws";
import { readHeaders } from "./headers.js";

type Operation = { query: string; operationName?: string; variables?: Record<string, unknown> };
type Result = FormattedExecutionResult<Record<string, unknown>, unknown>;

interface Observable {
  subscribe(observer: Sink<Result>): { unsubscribe(): void };
}

export type Fetcher = (
  operation: Operation,
  options?: { headers?: Record<string, string> },
) => Promise<Result | Observable>;

export function createFetcher(url: string): Fetcher {
  return async (operation, options) => {
    const headers = readHeaders(options?.headers);
    if (typeof headers === "string") return failure(headers);
    return isSubscription(operation)
      ? subscribe(url, operation, headers)
      : post(url, operation, headers);
  };
}

function isSubscription({ query, operationName }: Operation): boolean {
  try {
    return getOperationAST(parse(query), operationName)?.operation === "subscription";
  } catch {
    // The service describes the syntax error.
    return false;
  }
}

async function post(url: string, operation: Operation, headers: Headers): Promise<Result> {
  headers.set("content-type", "application/json");
  const body = JSON.stringify(operation);
  const response = await fetch(url, { method: "POST", headers, body }).catch(() => null);
  if (!response) return failure("Cannot reach the service. Check that it is running.");
  return response
    .json()
    .catch(() => failure(`The reply, with status ${response.status}, is not JSON.`));
}

/** A socket for each run, so that it carries the key that is in Headers at that moment. */
function subscribe(url: string, operation: Operation, headers: Headers): Observable {
  const client = createClient({
    url: url.replace(/^http/, "ws"),
    // A browser cannot set headers on a socket.
    connectionParams: { authorization: headers.get("authorization") ?? undefined },
    // A silent retry would hide that updates were missed.
    retryAttempts: 0,
  });
  return {
    subscribe: (observer) => ({
      unsubscribe: client.subscribe(operation, {
        next: (result) => observer.next(result),
        complete: () => observer.complete(),
        error(error) {
          observer.next(Array.isArray(error) ? { errors: error } : describeClose(error));
          observer.complete();
        },
      }),
    }),
  };
}

/** A browser's socket errors say nothing. Only a close by the service has a reason. */
function describeClose(event: unknown): Result {
  return failure(
    event instanceof CloseEvent && event.reason
      ? `The connection was closed. ${event.reason}`
      : "The connection to the service was lost. Run the subscription again.",
  );
}

function failure(message: string): Result {
  return { errors: [{ message }] };
}
