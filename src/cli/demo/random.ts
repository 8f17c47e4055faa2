import { hash } from "node:crypto";

/** The same numbers for the same seed. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: string) {}

  /** A whole number from `min` to `max`, both included. */
  between(min: number, max: number): number {
    const bits = hash("sha256", `${this.seed} ${this.draws++}`, "buffer").readUInt32BE();
    return min + (bits % (max - min + 1));
  }

  oneIn(times: number): boolean {
    return this.between(1, times) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }
}
