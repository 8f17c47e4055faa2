import type { ComponentChildren, JSX } from "preact";

/** A warning, where there is one to give. */
export function Notice({ children }: { children: ComponentChildren }): JSX.Element | null {
  if (!children) return null;
  return (
    <p role="alert" class="notice">
      {children}
    </p>
  );
}
