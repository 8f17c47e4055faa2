import { ExactSum } from "../exact-sum.js";
import type { Figure, FigureStep } from "../figure.js";
import type { Moment } from "../timestamp.js";

/** What the records add at one moment to the sum, and to two counts of records. */
interface Delta {
  quantity: ExactSum;
  known: number;
  /** Those with no figure whose last one was above zero. */
  lapsedInStock: number;
}

function noDelta(): Delta {
  return { quantity: new ExactSum(), known: 0, lapsedInStock: 0 };
}

/** The sum of some records' figures, from now on. */
export class FigureSum {
  private readonly present = noDelta();
  /** Null until a figure changes later, which most never do. */
  private later: Map<Moment, Delta> | null = null;

  constructor(private readonly now: Moment) {}

  /** Takes one record's steps over all time. */
  add(steps: FigureStep[]): void {
    let before: Figure = null;
    let wasLapsed = false;
    for (const { from, quantity } of steps) {
      const isLapsed: boolean = quantity === null && (wasLapsed || Boolean(before));
      const delta = from <= this.now ? this.present : this.deltaAt(from);
      delta.quantity.add(quantity ?? 0);
      delta.quantity.add(-(before ?? 0));
      delta.known += Number(quantity !== null) - Number(before !== null);
      delta.lapsedInStock += Number(isLapsed) - Number(wasLapsed);
      before = quantity;
      wasLapsed = isLapsed;
    }
  }

  /** A step for each moment at which any record has one. */
  steps(maxQuantity: number): FigureStep[] {
    const total = noDelta();
    return [this.now, ...(this.later ? [...this.later.keys()].sort() : [])].map((from) => {
      const delta = this.later?.get(from) ?? this.present;
      total.quantity.addSum(delta.quantity);
      total.known += delta.known;
      total.lapsedInStock += delta.lapsedInStock;
      const sum = total.quantity.value;
      // A zero is not "sold out" while a node that last had stock is silent.
      const isKnown = sum > 0 || (total.known > 0 && total.lapsedInStock === 0);
      return { from, quantity: isKnown ? Math.min(sum, maxQuantity) : null };
    });
  }

  private deltaAt(moment: Moment): Delta {
    this.later ??= new Map();
    const delta = this.later.get(moment) ?? noDelta();
    this.later.set(moment, delta);
    return delta;
  }
}
