import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { navigate } from "../address.js";
import { focusList } from "./stock/table-keys.js";

interface Props {
  label: string;
  title: ComponentChildren;
  subtitle: string;
  children: ComponentChildren;
}

/** It takes the keyboard when it opens, and hands it back when it closes. */
export function Panel({ label, title, subtitle, children }: Props): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  const opener = useRef(document.activeElement as HTMLElement | null);
  const close = (): void => {
    if (panel.current?.contains(document.activeElement)) {
      if (opener.current?.matches(".lookups *")) opener.current.focus();
      else focusList();
    }
    navigate({ cell: null, product: "", event: "", eventProduct: "" });
  };
  // A search box or a choice of store keeps the keyboard when a link, Back or a choice opens it.
  useLayoutEffect(() => {
    if (document.activeElement?.matches(".cell, .lookups *, body")) {
      panel.current?.focus({ preventScroll: true });
    }
  }, []);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "Escape") return;
      // It would also empty a search box.
      event.preventDefault();
      close();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return (
    <aside ref={panel} class="card detail" aria-label={label} tabIndex={-1}>
      <header>
        <div>
          <h2>{title}</h2>
          <p class="quiet">{subtitle}</p>
        </div>
        <button type="button" onClick={close}>
          Close
        </button>
      </header>
      {children}
    </aside>
  );
}
