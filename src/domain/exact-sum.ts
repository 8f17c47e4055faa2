import decimal from "decimal.js-light";

// Its types take the default export for the module, where it is the class.
const DefaultDecimal = decimal as unknown as typeof decimal.Decimal;

/** Enough digits for any doubles, so that nothing is rounded before the end. */
const Decimal = DefaultDecimal.clone({ precision: 1_000 });

/** Whole numbers below this add up exactly as doubles, millions of times over. */
const MAX_WHOLE = 2 ** 31;

/** Adds quantities as the decimals that they were written as: 0.1 and 0.2 give 0.3. */
export class ExactSum {
  private whole = 0;
  private rest: InstanceType<typeof Decimal> | null = null;

  get value(): number {
    return this.rest ? this.rest.plus(this.whole).toNumber() : this.whole;
  }

  add(quantity: number): void {
    if (Number.isInteger(quantity) && Math.abs(quantity) < MAX_WHOLE) this.whole += quantity;
    else this.rest = new Decimal(quantity).plus(this.rest ?? 0);
  }

  addSum({ whole, rest }: ExactSum): void {
    this.whole += whole;
    if (rest) this.rest = rest.plus(this.rest ?? 0);
  }
}
