import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { formatAge } from "../format.js";

const Now = createContext(0);

/** One timer for every Age, so that a tick draws them and nothing else. */
export function Clock({ children }: { children: ComponentChildren }): JSX.Element {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <Now.Provider value={now}>{children}</Now.Provider>;
}

export function Age({ of }: { of: string }): JSX.Element {
  return (
    <time dateTime={of} title={of}>
      {formatAge(useContext(Now) - Date.parse(of))}
    </time>
  );
}
