/** Each batch ends with the item that brings its weight to `size`. */
export function inBatches<Item>(
  items: Iterable<Item>,
  weigh: (item: Item) => number,
  size: number,
): Item[][] {
  const batches: Item[][] = [];
  let left = 0;
  for (const item of items) {
    if (left <= 0) {
      batches.push([]);
      left = size;
    }
    batches.at(-1)?.push(item);
    left -= weigh(item);
  }
  return batches;
}
