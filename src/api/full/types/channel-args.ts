import { ArgsType, Field, Int } from "type-graphql";
import { LIMITS } from "../../../base/limits.js";
import type { StockLevel } from "../../../domain/channel/answers.js";
import { LevelEnum } from "../../enums.js";
import { After, First } from "./args.js";

@ArgsType()
export class ChannelArgs {
  @Field(() => String, { description: "Its name in the config file." })
  channel!: string;
}

@ArgsType()
export class FeedArgs extends ChannelArgs {
  @Field(() => Boolean, {
    defaultValue: false,
    description: "Every store's answers, as well as those for shipping.",
  })
  stores!: boolean;

  @Field(() => [String], {
    nullable: true,
    description: "Only these stores' answers, and none for shipping.",
  })
  storeIds?: string[] | null;

  @Field(() => [LevelEnum], {
    nullable: true,
    description:
      "Only answers whose level has changed to one of these, in that order. The reader never hears " +
      "that a product has left them, so it suits a list or a mail, and not a copy.",
  })
  levels?: StockLevel[] | null;

  @Field(() => String, { nullable: true, description: "Go on from just past this cursor." })
  after?: string | null;
}

@ArgsType()
export class FeedPageArgs extends FeedArgs {
  @First first!: number;
}

@ArgsType()
export class ChannelPageArgs extends ChannelArgs {
  @First first!: number;
  @After after?: string | null;
}

@ArgsType()
export class AnswerListArgs extends ChannelPageArgs {
  @Field(() => Boolean, {
    defaultValue: false,
    description: "The stores' answers, in place of those for shipping.",
  })
  atStores!: boolean;

  @Field(() => Boolean, { defaultValue: true, description: "Whether parents are listed too." })
  parents!: boolean;

  @Field(() => String, {
    nullable: true,
    description: "One store's answers, in place of those for shipping.",
  })
  storeId?: string | null;

  @Field(() => [LevelEnum], { nullable: true, description: "Only answers at one of these." })
  levels?: StockLevel[] | null;

  @Field(() => String, { nullable: true, description: "Searches the ids, as in `productIds`." })
  contains?: string | null;

  @Field(() => Int, {
    defaultValue: 0,
    description: `How many of each parent's variants to give with it, up to ${LIMITS.variants}. Each counts as a row.`,
  })
  variants!: number;
}

@ArgsType()
export class ExplainArgs extends ChannelArgs {
  @Field(() => String)
  productId!: string;

  @Field(() => String, {
    nullable: true,
    description: "With it, for pickup at that store. Without it, for shipping.",
  })
  storeId?: string | null;

  @Field(() => Int, {
    defaultValue: LIMITS.explainedRecords,
    description: `The most records to list, from 1 to ${LIMITS.explainedRecords}.`,
  })
  first!: number;
}
