type Range = [min: number, max: number];

/** Where a product is kept, and how it is replenished. Quantities are for a store. */
export interface Supply {
  shipNodes: string[];
  openingStock: Range;
  caseSize: number;
  /** From one delivery to the next. */
  leadMinutes: Range;
}

export const WAREHOUSE = "DC-RUGBY";
/** The same as in examples/stores.csv. */
const STORES = ["BATH", "GLASGOW", "LEEDS", "YORK"];
const DAY_MINUTES = 1_440;

const PLENTIFUL: Supply = {
  shipNodes: [WAREHOUSE, ...STORES],
  openingStock: [10, 36],
  caseSize: 6,
  leadMinutes: [11, 17],
};

/** Mostly below the channel's cap, so that a shopper sees the figure move. */
const SCARCE: Supply = {
  shipNodes: STORES,
  openingStock: [2, 6],
  caseSize: 1,
  leadMinutes: [4, 7],
};

/** Out of stock everywhere, so that a shopper sees a date. */
const AWAITED: Supply = {
  ...PLENTIFUL,
  openingStock: [0, 0],
  leadMinutes: [5 * DAY_MINUTES, 9 * DAY_MINUTES],
};

export const PRODUCTS: ReadonlyMap<string, Supply> = new Map([
  ["APRON-LINEN", PLENTIFUL],
  ["BOWL-STONE", PLENTIFUL],
  ["CANDLE-FIG", PLENTIFUL],
  ["KETTLE-COPPER", PLENTIFUL],
  ["LAMP-OAK", PLENTIFUL],
  ["MUG-BLUE", SCARCE],
  ["TEAPOT-IRON", PLENTIFUL],
  ["VASE-GLASS", AWAITED],
]);
