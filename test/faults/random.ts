import { hash } from "node:crypto";

/** Choices that depend only on the seed and on the name of who makes them. */
export function seededRandom(seed, name) {
  let draws = 0;
  const below = (limit) =>
    hash("sha256", `${seed} ${name} ${draws++}`, "buffer").readUInt32BE() % limit;
  return {
    below,
    oneIn: (odds) => below(odds) === 0,
    pick: (items) => items[below(items.length)],
    shuffle: (items) =>
      items
        .map((item) => [below(2 ** 32), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
