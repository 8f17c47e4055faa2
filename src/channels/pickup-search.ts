import { type Basket, type BasketAnswer, toBasket } from "../domain/channel/answers.js";
import type { PickupLocation } from "../domain/channel/channel.js";
import { type NearbyStore, nearestStores, type Point } from "../domain/channel/nearest.js";

export interface PickupQuery {
  near: Point;
  withinKm: number;
  first: number;
  onlyAvailable: boolean;
}

export interface StoreAnswer extends NearbyStore {
  basket: BasketAnswer;
}

/** How a search gets its answers. It sees only capped ones, so its cost tells nothing more. */
export interface PickupSource {
  stores: ReadonlyMap<string, PickupLocation>;
  /** Rejects where the search may not go on. */
  charge(lookups: number): Promise<void>;
  answer(basket: Basket, stores: NearbyStore[]): Promise<StoreAnswer[]>;
}

/** Stores are read this many look-ups at a time, nearest first, until enough are found. */
const LOOKUPS_IN_A_STEP = 500;
/** Looking through this many stores takes about as long as one look-up. */
const STORES_IN_A_LOOKUP = 100;
/** Most searches end among the nearest stores, so the others are sorted only when they are needed. */
const FIRST_RING = 100;
const RING_GROWTH = 25;

/** The nearest stores in range or, with `onlyAvailable`, the nearest that have the whole basket. */
export async function searchStores(
  source: PickupSource,
  basket: Basket,
  query: PickupQuery,
): Promise<StoreAnswer[]> {
  const { first, onlyAvailable } = query;
  const products = basket.wanted.size;
  const found: StoreAnswer[] = [];
  const shortages = new Map<string, number>();

  for await (const ring of ringsOf(source, query)) {
    while (ring.length > 0) {
      // One look-up rules out most stores, once it is known which product they tend to lack.
      const scarce = products > 1 ? scarcest(basket, shortages) : null;
      const candidates = scarce
        ? await storesWith(source, scarce, ring.splice(0, LOOKUPS_IN_A_STEP))
        : ring.splice(0, storesInAStep(basket));
      while (candidates.length > 0) {
        const stores = candidates.splice(0, storesInAStep(basket));
        // A product is charged once at each store, so no search costs more than reading them all.
        await source.charge(stores.length * (scarce ? products - 1 : products));
        for (const answer of await source.answer(basket, stores)) {
          if (onlyAvailable && !answer.basket.available) countShortages(answer.basket, shortages);
          else if (found.push(answer) === first) return found;
        }
      }
    }
  }
  return found;
}

/** The stores to look at, nearest first, in ever wider rings. */
async function* ringsOf(
  { stores, charge }: PickupSource,
  { near, withinKm, first, onlyAvailable }: PickupQuery,
): AsyncGenerator<NearbyStore[]> {
  let seen = 0;
  for (let count = onlyAvailable ? FIRST_RING : first; ; count *= RING_GROWTH) {
    await charge(Math.ceil(stores.size / STORES_IN_A_LOOKUP));
    const nearest = nearestStores(stores.values(), near, withinKm, count);
    yield nearest.slice(seen);
    if (nearest.length < count) return;
    seen = count;
  }
}

function storesInAStep({ wanted }: Basket): number {
  return Math.ceil(LOOKUPS_IN_A_STEP / Math.max(wanted.size, 1));
}

async function storesWith(
  source: PickupSource,
  basket: Basket,
  stores: NearbyStore[],
): Promise<NearbyStore[]> {
  await source.charge(stores.length);
  return (await source.answer(basket, stores)).filter((store) => store.basket.available);
}

function countShortages({ lines }: BasketAnswer, shortages: Map<string, number>): void {
  for (const { productId, status } of lines) {
    if (status !== "AVAILABLE") shortages.set(productId, (shortages.get(productId) ?? 0) + 1);
  }
}

/** The part of a basket that stores have lacked most often. Null until one has lacked any. */
function scarcest({ lines }: Basket, shortages: Map<string, number>): Basket | null {
  const [worst] = [...shortages].sort(([, a], [, b]) => b - a);
  return worst ? toBasket(lines.filter(({ productId }) => productId === worst[0])) : null;
}
