import { useEffect, useState } from "preact/hooks";
import { correctClock } from "../clock.js";

/** "unknown" until the first check has ended, and with it the first correction of the clock. */
export type DatabaseState = "unknown" | "up" | "down";

const UP_MS = 10_000;
const DOWN_MS = 3_000;
const TIMEOUT_MS = 8_000;

/**
 * Asks `/readyz`, which no rate limit counts. A socket stays open, and quiet, while the database
 * is down, so nothing else would tell.
 */
export function useDatabaseState(connected: boolean): DatabaseState {
  const [state, setState] = useState<DatabaseState>("unknown");

  useEffect(() => {
    if (!connected) return;
    let timer: number;
    let wanted = true;
    const check = async (): Promise<void> => {
      const down = await isDatabaseDown();
      if (!wanted) return;
      setState(down ? "down" : "up");
      timer = setTimeout(check, down ? DOWN_MS : UP_MS);
    };
    void check();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [connected]);

  return state;
}

/** Only a 503 says so. A proxy may hide the route, and a lost network is for the socket to show. */
async function isDatabaseDown(): Promise<boolean> {
  const sentAt = performance.now();
  const reply = await fetch("readyz", {
    method: "HEAD",
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  const date = reply?.headers.get("date");
  if (date) correctClock(date, performance.now() - sentAt);
  return reply?.status === 503;
}
