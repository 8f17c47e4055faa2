import { Field, Float, Int, ObjectType } from "type-graphql";
import type { StockAnswer, StockLevel } from "../../../domain/channel/answers.js";
import type { FeedAnswer } from "../../../domain/channel/feed.js";
import type { Timestamp } from "../../../domain/timestamp.js";
import { LevelEnum } from "../../enums.js";
import { Cost } from "../../operations/field-cost.js";
import { TimestampScalar } from "../../scalars.js";
import { type Page, PageInfo } from "./pages.js";

@ObjectType()
export abstract class Answer implements StockAnswer {
  @Field(() => LevelEnum, { simple: true })
  level!: StockLevel;

  @Field(() => Float, {
    simple: true,
    nullable: true,
    description: "How many there are, but at most the channel's maxQuantity. Null where unknown.",
  })
  quantity!: number | null;

  @Field(() => TimestampScalar, {
    simple: true,
    nullable: true,
    description:
      "The first later moment with stock. Null where there is some now, or none in sight.",
  })
  availableFrom!: Timestamp | null;
}

@ObjectType({ simpleResolvers: true, description: "A variant's answer, at its parent's store." })
export class VariantAnswer extends Answer {
  @Field(() => String)
  productId!: string;
}

@ObjectType({ simpleResolvers: true, description: "What a channel tells shoppers of one product." })
export class ChannelAnswer extends Answer implements FeedAnswer {
  @Field(() => String, {
    description:
      "Its place in the feed: pass it as `after` to `channelStock` or `channelStockChanged`, on any replica. Opaque.",
  })
  cursor!: string;

  @Field(() => String)
  productId!: string;

  @Field(() => String, { nullable: true, description: "Null for shipping." })
  storeId!: string | null;

  @Field(() => TimestampScalar, { description: "When this answer took the place of the last." })
  changedAt!: Timestamp;
}

@ObjectType({ simpleResolvers: true, description: "An answer, with those of a parent's variants." })
export class ListedAnswer extends ChannelAnswer {
  @Field(() => Int, { description: "Above zero for a parent." })
  variantCount!: number;

  @Cost({ growsWith: "windows" })
  @Field(() => [VariantAnswer], {
    description: "The first of them, as many as the list's `variants` asks for.",
  })
  variants!: VariantAnswer[];
}

@ObjectType()
abstract class AnswerPage {
  @Field(() => PageInfo, { simple: true })
  pageInfo!: PageInfo;

  @Field(() => Boolean, {
    simple: true,
    description:
      "False while a new or changed channel is being worked through. Answers may then be missing, " +
      "or still follow the old config.",
  })
  complete!: boolean;
}

@ObjectType({ simpleResolvers: true, description: "Some of a channel's feed." })
export class ChannelAnswerPage extends AnswerPage implements Page<ChannelAnswer> {
  @Field(() => [ChannelAnswer])
  items!: Page<ChannelAnswer>["items"];

  @Field(() => String, {
    description: "The cursor of the feed's end, whatever the filter: a way to start now.",
  })
  headCursor!: string;
}

@ObjectType({ simpleResolvers: true, description: "A channel's stored answers, by product." })
export class ListedAnswerPage extends AnswerPage implements Page<ListedAnswer> {
  @Field(() => [ListedAnswer])
  items!: Page<ListedAnswer>["items"];
}
