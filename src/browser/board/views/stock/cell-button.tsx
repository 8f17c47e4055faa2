import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { focusList, moveFocus, reveal } from "./table-keys.js";

export interface TabStop {
  id: string | undefined;
  onFocus(id: string): void;
}

/** A table is one stop for Tab: the cell that last had the focus, or the one now in its place. */
export function useTabStop(ids: string[]): TabStop {
  const [focused, setFocused] = useState<string>();
  const index = useRef(0);
  const found = focused === undefined ? -1 : ids.indexOf(focused);
  if (found >= 0) index.current = found;
  return { id: ids[index.current] ?? ids.at(-1), onFocus: setFocused };
}

interface CellButtonProps extends Pick<JSX.IntrinsicElements["button"], "class" | "title"> {
  id: string;
  isChosen: boolean;
  tabStop: TabStop;
  onChoose(): void;
  children: ComponentChildren;
}

/** A table's button. It keeps in sight while it is chosen, and hands on the focus when it goes. */
export function CellButton({
  id,
  isChosen,
  tabStop,
  onChoose,
  ...rest
}: CellButtonProps): JSX.Element {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (!isChosen || !button.current) return;
    tabStop.onFocus(id);
    reveal(button.current);
  }, [isChosen]);
  useLayoutEffect(() => {
    const element = button.current;
    return () => {
      if (document.activeElement === element) queueMicrotask(focusList);
    };
  }, []);

  return (
    <button
      {...rest}
      ref={button}
      type="button"
      tabIndex={id === tabStop.id ? 0 : -1}
      aria-expanded={isChosen}
      onClick={({ currentTarget }) => {
        // Safari does not focus a button that is clicked.
        currentTarget.focus();
        onChoose();
      }}
      onFocus={({ currentTarget }) => {
        tabStop.onFocus(id);
        // Not under a pointer, whose click would then land on another cell.
        if (currentTarget.matches(":focus-visible")) reveal(currentTarget);
      }}
      onKeyDown={moveFocus}
    />
  );
}
