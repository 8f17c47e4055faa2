import type { Client } from "graphql-ws";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { type Failure, isDenied } from "./connection.js";

/** Rejects with a Failure. It must be the same function at each render. */
export type Read<Variables, Data> = (
  client: Client,
  variables: Variables,
  signal: AbortSignal,
) => Promise<Data>;

export interface Polled<Data> {
  /** The last answer. It stays until the next, through any failure but a refusal of the question. */
  data?: Data;
  /** Whether `data` is still for earlier variables, or missing. */
  pending: boolean;
  failure?: Failure;
  /** Asks again now, or as soon as the request in flight is answered. */
  refresh(): void;
}

interface Answer<Data> {
  data?: Data;
  variablesJson?: string;
  failed?: { failure: Failure; variablesJson: string };
}

const ACTIVE_MS = 10_000;
const IDLE_MS = 30_000;
const RETRY_MS = 5_000;
/** However often a refresh is asked for, requests are at least this far apart. */
const GAP_MS = 500;
const STAND_IN_MS = 1_000;

let lastInputAt = performance.now();
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, () => {
    lastInputAt = performance.now();
  });
}

/**
 * Repeats a read, less often once the viewer is idle, unless the caller lacks the role for it.
 * With `once`, an answer is kept until the variables change, through reconnections too.
 */
export function usePolled<Variables, Data>(
  client: Client | undefined,
  read: Read<Variables, Data>,
  variables: Variables,
  { once = false } = {},
): Polled<Data> {
  const [answer, setAnswer] = useState<Answer<Data>>({});
  const wake = useRef(() => {});
  const refresh = useCallback(() => wake.current(), []);
  const variablesJson = JSON.stringify(variables);
  const pending = answer.variablesJson !== variablesJson;
  const done = once && !pending;

  useEffect(() => {
    if (!client || done) return;
    const controller = new AbortController();
    const { signal } = controller;
    addEventListener("focus", refresh, { signal });
    void (async () => {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        let waitMs = performance.now() - lastInputAt < IDLE_MS ? ACTIVE_MS : IDLE_MS;
        try {
          const data = await read(client, JSON.parse(variablesJson), signal);
          if (!signal.aborted) setAnswer({ data, variablesJson });
        } catch (error) {
          const failure = error as Failure;
          if (!signal.aborted && failure.code) {
            const failed = { failure, variablesJson };
            setAnswer((last) =>
              failure.code === "BAD_USER_INPUT" ? { failed } : { ...last, failed },
            );
          }
          if (isDenied(failure)) return;
          if (failure.code === "UNAVAILABLE") waitMs = RETRY_MS;
        }
        await Promise.all([sleep(GAP_MS), Promise.race([woken, sleep(waitMs)])]);
      }
    })();
    return () => controller.abort();
  }, [client, read, variablesJson, done]);

  const failure =
    answer.failed?.variablesJson === variablesJson ? answer.failed.failure : undefined;
  return { data: answer.data, failure, pending, refresh };
}

/**
 * Whether an answer may be shown. One to an earlier question stands in for a moment, so that typing
 * does not flicker, and only while the next is on its way.
 */
export function useStandIn(isEarlier: boolean, isExpected: boolean): boolean {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    if (!isEarlier || !isExpected) return setOver(isEarlier);
    const timer = setTimeout(() => setOver(true), STAND_IN_MS);
    return () => clearTimeout(timer);
  }, [isEarlier, isExpected]);
  return !isEarlier || (isExpected && !isOver);
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
