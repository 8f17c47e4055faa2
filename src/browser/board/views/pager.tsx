import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { navigate, refine } from "../address.js";
import type { Page } from "../queries/operations.js";

interface Props {
  of: string;
  cursors: string[];
  page: Page<unknown> | undefined;
  /** Whether `page` is still an earlier one than `cursors` lead to. */
  pending: boolean;
}

export function Pager({ of, cursors, page, pending }: Props): JSX.Element | null {
  // A last page that has been emptied gives way to the one before.
  useEffect(() => {
    if (!pending && page?.items.length === 0 && cursors.length > 0) {
      navigate({ cursors: cursors.slice(0, -1) }, true);
    }
  }, [page, pending]);

  const next = page?.pageInfo.hasNextPage ? page.pageInfo.endCursor : null;
  // It stays while a page is read, and the keyboard's focus with it.
  const isShown = useRef(false);
  isShown.current = Boolean(next) || cursors.length > 0 || (pending && isShown.current);
  if (!isShown.current) return null;
  const turn = (button: HTMLElement, cursors: string[]): void => {
    refine({ cursors });
    const card = button.closest(".card");
    card?.querySelector(".scroller")?.scrollTo({ top: 0 });
    if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
  };
  // aria-disabled, because a disabled button would drop the keyboard's focus.
  return (
    <nav class="pager" aria-label={`Pages of ${of}`}>
      <button
        type="button"
        aria-disabled={cursors.length === 0}
        onClick={(event) => cursors.length > 0 && turn(event.currentTarget, cursors.slice(0, -1))}
      >
        Previous
      </button>
      <span class="quiet">Page {cursors.length + 1}</span>
      <button
        type="button"
        aria-disabled={!next}
        onClick={(event) => next && !pending && turn(event.currentTarget, [...cursors, next])}
      >
        Next
      </button>
    </nav>
  );
}
