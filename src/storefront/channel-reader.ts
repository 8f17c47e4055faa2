import { normaliseId } from "../availability/key.js";
import { momentAt } from "../availability/timestamp.js";
import { quote, ServiceError } from "../errors.js";
import type { PushStream } from "../feed/push-stream.js";
import { checkLimit, LIMITS } from "../limits.js";
import type { Channel, PickupLocation } from "./channel.js";
import { type ProductAnswer, toProductAnswer } from "./product-answer.js";
import { answerBasket, answerStock, type Basket, type BasketAnswer } from "./rules/answers.js";
import { type NearbyStore, nearestStores, type Point } from "./rules/nearest.js";
import type { Timeline } from "./rules/timeline.js";
import { isSum, type Subject } from "./selection.js";
import type { Storefront } from "./storefront.js";

export interface PickupQuery {
  near: Point;
  withinKm: number;
  first: number;
  onlyAvailable: boolean;
}

export interface PickupAnswer extends Omit<PickupLocation, "shipNode"> {
  storeId: string;
  distanceKm: number;
  basket: BasketAnswer;
}

/** A sum over nodes counts as this many look-ups. */
const LOOKUPS_IN_A_SUM = 20;
/** Stores are read this many look-ups at a time, nearest first, until enough are found. */
const LOOKUPS_IN_A_STEP = 500;

/** Answers one operation's questions on one channel. It gives out nothing above the channel's cap. */
export class ChannelReader {
  readonly #storefront: Storefront;
  readonly #channel: Channel;
  #lookups = 0;

  constructor(storefront: Storefront, channel: Channel) {
    this.#storefront = storefront;
    this.#channel = channel;
  }

  async products(productIds: string[], storeId: string | null): Promise<ProductAnswer[]> {
    const channel = this.#channel;
    const subjects = this.#subjectsOf(productIds, storeId);
    const timelines = await this.#read(subjects);
    const now = momentAt(this.#storefront.now());
    return subjects.map((subject, index) =>
      toProductAnswer(channel, subject, answerStock(channel, timelines[index] as Timeline, now)),
    );
  }

  async basket(basket: Basket, storeId: string | null): Promise<BasketAnswer> {
    const timelines = await this.#read(this.#subjectsOf([...basket.wanted.keys()], storeId));
    return answerBasket(this.#channel, basket, timelines, momentAt(this.#storefront.now()));
  }

  async pickupStores(basket: Basket, query: PickupQuery): Promise<PickupAnswer[]> {
    const { stores } = this.#channel.pickup;
    if (!stores) {
      const advice = "Set pickup.storesFile for it in CONFIG_FILE.";
      throw new ServiceError("BAD_USER_INPUT", `This channel has no list of stores. ${advice}`);
    }
    const { near, withinKm, first, onlyAvailable } = query;
    const most = onlyAvailable ? LIMITS.storesSearched : first;
    // Looking through a hundred stores takes about as long as one look-up.
    this.#charge(stores.size / 100);
    const nearby = nearestStores(stores.values(), near, withinKm, most);
    this.#charge(nearby.length * basket.wanted.size);

    const found: PickupAnswer[] = [];
    const step = Math.ceil(LOOKUPS_IN_A_STEP / Math.max(basket.wanted.size, 1));
    while (nearby.length > 0 && found.length < first) {
      const answers = await this.#answerStores(basket, nearby.splice(0, step));
      found.push(...answers.filter((store) => store.basket.available || !onlyAvailable));
    }
    return found.slice(0, first);
  }

  subscribe(
    productIds: string[],
    storeId: string | null,
    client: string | null,
  ): PushStream<ProductAnswer> {
    const subjects = this.#subjectsOf([...new Set(productIds)], storeId);
    return this.#storefront.live.subscribe(this.#channel, subjects, client);
  }

  async #answerStores(basket: Basket, stores: NearbyStore[]): Promise<PickupAnswer[]> {
    const productIds = [...basket.wanted.keys()];
    const timelines = await this.#read(
      stores.flatMap(({ store }) =>
        productIds.map((productId) => ({ productId, storeId: store.shipNode })),
      ),
    );
    const now = momentAt(this.#storefront.now());
    return stores.map(({ store: { shipNode, ...store }, distanceKm }) => ({
      ...store,
      storeId: shipNode,
      distanceKm,
      basket: answerBasket(this.#channel, basket, timelines.splice(0, productIds.length), now),
    }));
  }

  #subjectsOf(productIds: string[], storeId: string | null): Subject[] {
    const { stores } = this.#channel.pickup;
    if (storeId !== null && stores && !stores.has(normaliseId(storeId))) {
      throw new ServiceError("BAD_USER_INPUT", `This channel has no store ${quote(storeId)}.`);
    }
    this.#charge(productIds.length * (isSum(this.#channel, storeId) ? LOOKUPS_IN_A_SUM : 1));
    return productIds.map((productId) => ({ productId, storeId }));
  }

  #charge(lookups: number): void {
    this.#lookups += lookups;
    const what = `look-ups in an operation, where a sum over nodes is ${LOOKUPS_IN_A_SUM},`;
    checkLimit(what, this.#lookups, LIMITS.stockLookups);
  }

  #read(subjects: Subject[]): Promise<Timeline[]> {
    return this.#storefront.readerOf(this.#channel).read(subjects);
  }
}
