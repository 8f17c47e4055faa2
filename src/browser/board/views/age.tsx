import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { serviceNow } from "../clock.js";
import { formatAge } from "../format.js";

const Tick = createContext(0);
/** All that is drawn together shares one moment, so that a list and its cells cannot disagree. */
let drawnAt: number | undefined;

/** One timer for all that shows the time, so that a tick draws that and nothing else. */
export function Clock({ children }: { children: ComponentChildren }): JSX.Element {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return <Tick.Provider value={tick}>{children}</Tick.Provider>;
}

/** The service's time. The component is drawn again each second. */
export function useNow(): number {
  useContext(Tick);
  if (drawnAt === undefined) {
    drawnAt = serviceNow();
    queueMicrotask(() => {
      drawnAt = undefined;
    });
  }
  return drawnAt;
}

export function Age({ of }: { of: string | null }): JSX.Element {
  const now = useNow();
  if (of === null) return <span class="quiet">never</span>;
  return (
    <time dateTime={of} title={of}>
      {formatAge(now - Date.parse(of))}
    </time>
  );
}
