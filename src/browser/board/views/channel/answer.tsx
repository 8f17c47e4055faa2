/** How a channel's answer is worded, wherever it is shown. */
import type { JSX } from "preact";
import { formatMoment, formatQuantity } from "../../format.js";
import type { StockAnswer, StockLevel } from "../../queries/channel-operations.js";
import { useNow } from "../age.js";

export const LEVELS: Record<StockLevel, string> = {
  IN_STOCK: "In stock",
  LOW_STOCK: "Low",
  OUT_OF_STOCK: "Out of stock",
  UNKNOWN: "Unknown",
};

export function describePlace(storeId: string | null): string {
  return storeId ? `pickup at ${storeId}` : "shipping";
}

/** A quantity at the channel's cap may stand for more. */
function describeQuantity({ quantity }: StockAnswer, cap: number): string {
  if (!quantity) return "";
  return `${formatQuantity(quantity)} ${quantity < cap ? "left" : "or more"}`;
}

export function Level({ of }: { of: StockLevel }): JSX.Element {
  return (
    <span class="tag level" data-level={of}>
      {LEVELS[of]}
    </span>
  );
}

/** What goes with the level: how many there are, or when some are due. */
export function Amount({ answer, cap }: { answer: StockAnswer; cap: number }): JSX.Element {
  const now = useNow();
  const { availableFrom } = answer;
  if (!availableFrom) return <span>{describeQuantity(answer, cap)}</span>;
  return <time dateTime={availableFrom}>due {formatMoment(Date.parse(availableFrom), now)}</time>;
}
