import { Arg, Field, Float, Int, ObjectType } from "type-graphql";
import { isStore } from "../../../channels/selection.js";
import type { ChannelAge } from "../../../channels/staleness.js";
import { STOCK_LEVELS, type StockLevel } from "../../../domain/channel/answers.js";
import type { PickupLocation } from "../../../domain/channel/channel.js";
import type { Timestamp } from "../../../domain/timestamp.js";
import type { FeedStatus } from "../../../store/answers/read-status.js";
import type { ChannelInspector } from "../../channel-inspector.js";
import { LevelEnum } from "../../enums.js";
import { Cost } from "../../operations/field-cost.js";
import { TimestampScalar } from "../../scalars.js";
import { type Page, PageInfo } from "./pages.js";

@ObjectType({ simpleResolvers: true, description: "How many products are at one level." })
export class LevelCount {
  @Field(() => LevelEnum)
  level!: StockLevel;

  @Field(() => Int)
  count!: number;
}

@ObjectType({ simpleResolvers: true, description: "A shop front of the config file." })
export class Channel {
  readonly #inspector: ChannelInspector;
  #problems: Promise<string[] | null> | undefined;

  @Field(() => String)
  name: string;

  @Field(() => Boolean, { description: "Whether its storefront answers anyone." })
  public: boolean;

  @Field(() => String, { nullable: true, description: "Null where any tenant's records count." })
  tenantId: string | null;

  @Field(() => Float, { description: "No answer's quantity is above this." })
  maxQuantity: number;

  @Field(() => Float, { description: "The largest quantity that is LOW_STOCK." })
  lowStockAt: number;

  @Field(() => String, { description: "Of the records that count for shipping." })
  shippingDeliveryMethod: string;

  @Field(() => String, { description: "Of the records that count at a store." })
  pickupDeliveryMethod: string;

  @Field(() => Int, {
    nullable: true,
    description: "Null where it has no stores file, so that any node is a store.",
  })
  storeCount: number | null;

  @Field(() => Boolean, { description: "Whether its tenant's events have stopped." })
  stale: boolean;

  @Field(() => TimestampScalar, { nullable: true, description: "Of its tenant's accepted events." })
  newestComputeTs: Timestamp | null;

  @Field(() => Boolean, {
    description: "False while the stored answers of a new or changed channel are being worked out.",
  })
  complete: boolean;

  @Field(() => Float, {
    description:
      "The age of the oldest change, list of variants or step of the clock that its stored answers " +
      "do not allow for yet. 0 where there is none.",
  })
  behindSeconds: number;

  @Field(() => [LevelCount], { description: "Its stored answers for shipping, at each level." })
  levels: LevelCount[];

  @Cost({ rows: () => 1 })
  @Field(() => [String], {
    nullable: true,
    description:
      "A sentence for each id in its config that matches no record, with the near miss if there " +
      "is one: `each` for `EACH`, or the store `42` for `0042`. Null while the replica is still " +
      "looking through the records.",
  })
  get problems(): Promise<string[] | null> {
    this.#problems ??= this.#inspector.problems();
    return this.#problems;
  }

  @Field(() => Boolean, { description: "Whether it answers for pickup at this ship node." })
  hasStore(@Arg("storeId", () => String) storeId: string): boolean {
    return isStore(this.#inspector.channel, storeId);
  }

  constructor(inspector: ChannelInspector, status: FeedStatus & ChannelAge) {
    const { channel } = inspector;
    this.#inspector = inspector;
    this.name = channel.name;
    this.public = channel.isPublic;
    this.tenantId = channel.tenantId ?? null;
    this.maxQuantity = channel.maxQuantity;
    this.lowStockAt = channel.lowStockAt;
    this.shippingDeliveryMethod = channel.shipping.deliveryMethod;
    this.pickupDeliveryMethod = channel.pickup.deliveryMethod;
    this.storeCount = channel.pickup.stores?.size ?? null;
    this.stale = status.stale;
    this.newestComputeTs = status.newestComputeTs;
    this.complete = status.complete;
    this.behindSeconds = status.behindSeconds;
    this.levels = STOCK_LEVELS.map((level) => ({ level, count: status.counts[level] }));
  }
}

@ObjectType({ simpleResolvers: true, description: "A row of a channel's stores file." })
export class ChannelStore implements Pick<PickupLocation, "shipNode" | "name"> {
  @Field(() => String, { description: "Pass it as a `storeId`." })
  shipNode!: string;

  @Field(() => String, { nullable: true })
  name!: string | null;
}

@ObjectType({ simpleResolvers: true, description: "A channel's stores, in the order of its file." })
export class ChannelStorePage implements Page<ChannelStore> {
  @Field(() => [ChannelStore])
  items!: Page<ChannelStore>["items"];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}
