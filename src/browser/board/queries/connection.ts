import { type Client, CloseCode, createClient } from "graphql-ws";
import { useEffect, useState } from "preact/hooks";

export interface Connection {
  state: "connecting" | "live" | "offline" | "refused";
  /** Set while live. Each reconnection brings a new one, so whatever depends on it starts over. */
  client?: Client;
}

/** A GraphQL error, or one with no code where the socket closed first. */
export interface Failure {
  code?: string;
  limit?: string;
  message: string;
}

const PING_MS = 5_000;
const SILENCE_MS = 15_000;

/**
 * The board's one socket, which is opened again until the service answers or refuses the key.
 * While it is not `needed` there is none, and so nothing is asked of the service.
 */
export function useConnection(key: string, needed: boolean): Connection {
  const [connection, setConnection] = useState<Connection>({ state: "connecting" });

  useEffect(() => {
    if (!needed) return;
    let client: Client;
    let timer: number;
    let wanted = true;
    let failures = 0;

    // A lost network closes nothing: only silence shows it.
    const expectAnswer = (): void => {
      clearTimeout(timer);
      if (wanted) timer = setTimeout(() => client.terminate(), SILENCE_MS);
    };
    const onClosed = (event: unknown): void => {
      clearTimeout(timer);
      if (!wanted) return;
      const refused = (event as CloseEvent).code === CloseCode.Forbidden;
      setConnection({ state: refused ? "refused" : "offline" });
      const waitMs = Math.min(250 * 2 ** failures++, 4_000) * (1 + Math.random() / 2);
      if (!refused) timer = setTimeout(connect, waitMs);
    };
    const connect = (): void => {
      expectAnswer();
      client = createClient({
        url: new URL("graphql", location.href).href.replace(/^http/, "ws"),
        connectionParams: key ? { authorization: `Bearer ${key}` } : {},
        lazy: false,
        retryAttempts: 0,
        keepAlive: PING_MS,
        onNonLazyError: onClosed,
        on: {
          connected: () => {
            failures = 0;
            if (wanted) setConnection({ state: "live", client });
          },
          message: expectAnswer,
        },
      });
    };

    connect();
    return () => {
      wanted = false;
      clearTimeout(timer);
      Promise.resolve(client.dispose()).catch(() => {});
      setConnection({ state: "connecting" });
    };
  }, [key, needed]);

  return connection;
}

/** Runs a query or a mutation. Rejects with a Failure. */
export function request<Data>(client: Client, query: string, variables: object): Promise<Data> {
  return new Promise((resolve, reject) => watch(client, query, variables, resolve, reject));
}

/** Starts an operation, and returns the function that ends it. */
export function watch<Data>(
  client: Client,
  query: string,
  variables: object,
  onData: (data: Data) => void,
  onFailure: (failure: Failure) => void,
): () => void {
  return client.subscribe<Data>(
    { query, variables: { ...variables } },
    {
      next: ({ data, errors }) => (errors ? onFailure(toFailure(errors)) : onData(data as Data)),
      error: (error) => onFailure(toFailure(error)),
      complete: () => {},
    },
  );
}

export function isDenied(failure: Failure | undefined): boolean {
  return failure?.code === "UNAUTHENTICATED" || failure?.code === "FORBIDDEN";
}

function toFailure(errors: unknown): Failure {
  if (!Array.isArray(errors)) return { message: "The connection was lost." };
  return { ...errors[0].extensions, message: errors[0].message };
}
