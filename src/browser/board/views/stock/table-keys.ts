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
    button.focus();
    return;
  }
}
