import type { Client } from "graphql-ws";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { type Failure, isDenied, request } from "./connection.js";

export interface Polled<Data> {
  /** The last answer, which stays through a failure and until new variables are answered. */
  data?: Data;
  failure?: Failure;
  /** Asks again now, or as soon as the request in flight is answered. */
  refresh(): void;
}

/** Repeats a query, one request at a time, unless the caller lacks the role for it. */
export function usePolled<Data>(
  client: Client | undefined,
  query: string,
  variables: object,
  everyMs: number,
): Polled<Data> {
  const [answer, setAnswer] = useState<{ data?: Data; failure?: Failure }>({});
  const wake = useRef(() => {});
  const variablesJson = JSON.stringify(variables);

  useEffect(() => {
    if (!client) return;
    let wanted = true;
    void (async () => {
      while (wanted) {
        const woken = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        try {
          const data = await request<Data>(client, query, JSON.parse(variablesJson));
          if (wanted) setAnswer({ data });
        } catch (error) {
          const failure = error as Failure;
          if (wanted && failure.code) setAnswer(({ data }) => ({ data, failure }));
          if (isDenied(failure)) return;
        }
        await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, everyMs))]);
      }
    })();
    return () => {
      wanted = false;
    };
  }, [client, query, variablesJson, everyMs]);

  return { ...answer, refresh: useCallback(() => wake.current(), []) };
}
