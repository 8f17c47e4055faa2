const DIRECTIONS: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** On an arrow key, moves from a table's button to the next one that way, past empty cells. */
export function moveFocus(event: KeyboardEvent): void {
  const direction = DIRECTIONS[event.key];
  const from = (event.target as Element).closest("td");
  if (!direction || !from || event.altKey || event.metaKey) return;
  event.preventDefault();

  const rows = [...(from.closest("table")?.rows ?? [])].map((row) => [
    ...row.querySelectorAll("td"),
  ]);
  let y = rows.findIndex((cells) => cells.includes(from));
  let x = rows[y]?.indexOf(from) ?? 0;
  const width = rows[y]?.length ?? 0;
  while (y >= 0 && y < rows.length && x >= 0 && x < width) {
    y += direction[0];
    x += direction[1];
    const button = rows[y]?.[x]?.querySelector("button");
    if (!button) continue;
    focusCell(button);
    return;
  }
}

/** Gives the focus to the chosen cell, or else to the table's stop for Tab, or else to its card. */
export function focusList(): void {
  const find = (selector: string): HTMLElement | null => document.querySelector(selector);
  const cell = find(".cell[aria-expanded=true]") ?? find(".cell[tabindex='0']");
  if (cell) focusCell(cell);
  else find(".stock")?.focus({ preventScroll: true });
}

/** Scrolls a cell clear of the headings that stick. The browser would leave it behind them. */
export function reveal(cell: HTMLElement): void {
  const box = cell.closest<HTMLElement>(".scroller");
  if (!box) return;
  const { left, top } = box.getBoundingClientRect();
  const corner = box.querySelector("thead .method")?.getBoundingClientRect();
  const heading = box.querySelector("thead th")?.getBoundingClientRect();
  box.style.scrollPaddingLeft = `${(corner?.right ?? left) - left}px`;
  box.style.scrollPaddingTop = `${(heading?.bottom ?? top) - top}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function focusCell(cell: HTMLElement): void {
  cell.focus({ preventScroll: true });
  reveal(cell);
}
