import { ArgsType, Field, Int } from "type-graphql";
import type { Transition } from "../../availability/change.js";
import type { Scope } from "../../availability/key.js";
import { LIMITS } from "../../limits.js";
import { ScopeEnum, TransitionEnum } from "./enums.js";
import { StockFilter } from "./stock-filter.js";

const anyOf = (what: string): PropertyDecorator =>
  Field(() => [String], {
    nullable: true,
    description: `Any of these ${what}. Omitted matches all, and [] none.`,
  });

const ProductIds = anyOf("products");
const ShipNodes = anyOf("ship nodes");
const DistributionGroupIds = anyOf("distribution groups");
const Filter: PropertyDecorator = Field(() => StockFilter, { nullable: true });
const First: PropertyDecorator = Field(() => Int, {
  defaultValue: 100,
  description: `The most items in the page, from 1 to ${LIMITS.pageItems}.`,
});
const After: PropertyDecorator = Field(() => String, {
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

  @Field(() => Boolean, { nullable: true, description: "Only records in, or out of, stock." })
  inStock?: boolean | null;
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
export class ProductsArgs extends PageArgs {
  @Field(() => String, { nullable: true, description: "Only ids that start so. Case-sensitive." })
  prefix?: string | null;
}

@ArgsType()
export class DeadLettersArgs extends PageArgs {
  @NewestFirst newestFirst!: boolean;
}

@ArgsType()
export class ChangeFilterArgs {
  @ProductIds productIds?: string[] | null;
  @ShipNodes shipNodes?: string[] | null;
  @DistributionGroupIds distributionGroupIds?: string[] | null;

  @Field(() => ScopeEnum, { nullable: true, description: "Only nodes, or only networks." })
  scope?: Scope | null;

  @Filter filter?: StockFilter | null;

  @Field(() => [TransitionEnum], { nullable: true, description: "Only updates with one of these." })
  transitions?: Transition[] | null;
}

@ArgsType()
export class ChangesArgs extends ChangeFilterArgs {
  @NewestFirst newestFirst!: boolean;
  @First first!: number;
  @After after?: string | null;
}

@ArgsType()
export class SubscriptionArgs extends ChangeFilterArgs {
  @Field(() => String, { nullable: true, description: "Resume from just past this cursor." })
  after?: string | null;

  @Field(() => Boolean, {
    defaultValue: false,
    description:
      `First send the matching records, at most ${LIMITS.snapshotRecords}. ` +
      "`transitions` narrows only the updates that follow them.",
  })
  snapshot!: boolean;
}
