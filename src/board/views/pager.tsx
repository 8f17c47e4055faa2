import type { JSX } from "preact";
import type { Page } from "../api/operations.js";

interface Props {
  of: string;
  /** The `after` of each page past the first, up to the one on screen. */
  cursors: string[];
  page: Page<unknown> | undefined;
  onTurn(cursors: string[]): void;
}

export function Pager({ of, cursors, page, onTurn }: Props): JSX.Element | null {
  const next = page?.pageInfo.hasNextPage ? page.pageInfo.endCursor : null;
  if (!next && cursors.length === 0) return null;
  // aria-disabled, because a disabled button would drop the keyboard's focus.
  return (
    <nav class="pager" aria-label={`Pages of ${of}`}>
      <button
        type="button"
        aria-disabled={cursors.length === 0}
        onClick={() => onTurn(cursors.slice(0, -1))}
      >
        Previous
      </button>
      <span class="quiet">Page {cursors.length + 1}</span>
      <button
        type="button"
        aria-disabled={!next}
        onClick={() => next && next !== cursors.at(-1) && onTurn([...cursors, next])}
      >
        Next
      </button>
    </nav>
  );
}
