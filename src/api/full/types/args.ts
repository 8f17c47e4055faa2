import { ArgsType, Field, Float, Int } from "type-graphql";
import { LIMITS } from "../../../base/limits.js";
import type { Transition } from "../../../domain/change.js";
import type { Scope } from "../../../domain/key.js";
import type { Timestamp } from "../../../domain/timestamp.js";
import { TimestampScalar } from "../../scalars.js";
import { ScopeEnum, TransitionEnum } from "./enums.js";
import { StockFilter } from "./stock-filter.js";

const anyOf = (what: string): PropertyDecorator =>
  Field(() => [String], {
    nullable: true,
    description: `Any of these ${what}. Omitted matches all, and [] none.`,
  });

const EVERY_WORD = "every word of this, anywhere, in any letter case and with any accents";

const ProductIds = anyOf("products");
const ShipNodes = anyOf("ship nodes");
const DistributionGroupIds = anyOf("distribution groups");
const Filter: PropertyDecorator = Field(() => StockFilter, { nullable: true });
export const First: PropertyDecorator = Field(() => Int, {
  defaultValue: 100,
  description: `The most items in the page, from 1 to ${LIMITS.pageItems}.`,
});
export const After: PropertyDecorator = Field(() => String, {
  nullable: true,
  description: "The endCursor of the page before.",
});
const NewestFirst: PropertyDecorator = Field(() => Boolean, {
  defaultValue: false,
  description: "Read from the newest towards the oldest.",
});

@ArgsType()
export class PageArgs {
  @First first!: number;
  @After after?: string | null;
}

@ArgsType()
export class AvailabilityArgs extends PageArgs {
  @ProductIds productIds?: string[] | null;
  @Filter filter?: StockFilter | null;

  @Field(() => String, {
    nullable: true,
    description: `Only products whose id holds ${EVERY_WORD}.`,
  })
  productIdContains?: string | null;

  @Field(() => Boolean, {
    nullable: true,
    description: "Only records with, or without, a figure now.",
  })
  known?: boolean | null;

  @Field(() => Boolean, {
    nullable: true,
    description: "Only records that are known to be in, or out of, stock now.",
  })
  inStock?: boolean | null;

  @Field(() => Float, {
    nullable: true,
    description: "Only records whose sellableQuantity is known, and is this or less.",
  })
  maxQuantity?: number | null;

  @Field(() => TimestampScalar, {
    nullable: true,
    description: "Only records whose computeTs is before this.",
  })
  computedBefore?: Timestamp | null;
}

@ArgsType()
export class NodeArgs extends AvailabilityArgs {
  @ShipNodes shipNodes?: string[] | null;
}

@ArgsType()
export class NetworkArgs extends AvailabilityArgs {
  @DistributionGroupIds distributionGroupIds?: string[] | null;
}

@ArgsType()
export class TotalsArgs {
  @Field(() => [String], { description: "The products to sum." })
  productIds!: string[];

  @ShipNodes shipNodes?: string[] | null;
  @Filter filter?: StockFilter | null;
}

@ArgsType()
export class IdsArgs extends PageArgs {
  @Field(() => String, { nullable: true, description: `Only ids that hold ${EVERY_WORD}.` })
  contains?: string | null;
}

@ArgsType()
export class ProductsArgs extends IdsArgs {
  @Field(() => String, { nullable: true, description: "Only ids that start so. Case-sensitive." })
  prefix?: string | null;

  @ShipNodes shipNodes?: string[] | null;
  @DistributionGroupIds distributionGroupIds?: string[] | null;
  @Filter filter?: StockFilter | null;
}

@ArgsType()
export class DeadLettersArgs extends PageArgs {
  @NewestFirst newestFirst!: boolean;

  @Field(() => String, { nullable: true, description: "Only the letters with exactly this cause." })
  cause?: string | null;

  @Field(() => String, {
    nullable: true,
    description: "Only the letters whose body has this `id`.",
  })
  eventId?: string | null;

  @Field(() => String, {
    nullable: true,
    description: "Only the letters whose body has this `productId`.",
  })
  productId?: string | null;
}

@ArgsType()
export class KeyFilterArgs {
  @ProductIds productIds?: string[] | null;
  @ShipNodes shipNodes?: string[] | null;
  @DistributionGroupIds distributionGroupIds?: string[] | null;

  @Field(() => ScopeEnum, { nullable: true, description: "Only nodes, or only networks." })
  scope?: Scope | null;

  @Filter filter?: StockFilter | null;
}

@ArgsType()
export class RetireArgs extends KeyFilterArgs {
  @Field(() => TimestampScalar, {
    description: "Retire the records whose computeTs is before this. It may not be in the future.",
  })
  computedBefore!: Timestamp;

  @Field(() => Boolean, { defaultValue: true, description: "Only count, and change nothing." })
  dryRun!: boolean;

  @Field(() => String, {
    nullable: true,
    description: "The endCursor of the call before, which had the same filters.",
  })
  after?: string | null;
}

@ArgsType()
export class ChangeFilterArgs extends KeyFilterArgs {
  @Field(() => [TransitionEnum], { nullable: true, description: "Only updates with one of these." })
  transitions?: Transition[] | null;

  @Field(() => Boolean, {
    nullable: true,
    description:
      "Only updates whose sellableQuantity differs, or does not differ, from the one before. " +
      "A record's first update differs.",
  })
  quantityChanged?: boolean | null;
}

@ArgsType()
export class ChangesArgs extends ChangeFilterArgs {
  @NewestFirst newestFirst!: boolean;
  @First first!: number;
  @After after?: string | null;

  @Field(() => String, {
    nullable: true,
    description:
      "Only the updates that the event with this `id` made. No index serves it, so in a long log " +
      "name its product or a period too.",
  })
  eventId?: string | null;

  @Field(() => TimestampScalar, {
    nullable: true,
    description:
      "Only updates committed at or after this. A time that has been pruned is CURSOR_EXPIRED.",
  })
  since?: Timestamp | null;

  @Field(() => TimestampScalar, {
    nullable: true,
    description:
      "Only updates committed before this. With newestFirst and first: 1, it gives what a record " +
      "showed at that moment, provided that the retained log has an update of it from before then.",
  })
  until?: Timestamp | null;
}

@ArgsType()
export class SubscriptionArgs extends ChangeFilterArgs {
  @Field(() => String, { nullable: true, description: "Resume from just past this cursor." })
  after?: string | null;

  @Field(() => Boolean, {
    defaultValue: false,
    description:
      `First send the matching records, at most ${LIMITS.snapshotRecords}. ` +
      "`transitions` and `quantityChanged` narrow only the updates that follow them.",
  })
  snapshot!: boolean;
}
