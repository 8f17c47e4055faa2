import { Field, Float, Int, ObjectType } from "type-graphql";
import type { RecordStatus, StockReason } from "../../../domain/channel/explanation.js";
import type { Timestamp } from "../../../domain/timestamp.js";
import { defineEnum } from "../../enums.js";
import { TimestampScalar } from "../../scalars.js";
import { Availability } from "./availability.js";
import { Answer, VariantAnswer } from "./channel-answer.js";

const ReasonEnum = defineEnum<StockReason>("StockReason", "Why a channel gives its answer.", {
  COUNTED: "It is the figure of the records that count.",
  FROM_VARIANTS: "The product is a parent, and has the answer of its best variant.",
  NO_RECORD: "No record has this product id.",
  NO_MATCHING_RECORD: "The product has records, but none that the channel counts.",
  NO_FIGURE: "The matching records have no figure now, or one that last had stock has none.",
  MIXED_RECORDS: "The matching records differ in tenant, unit or class, and cannot be added up.",
  RETIRED: "Every matching record is retired, which counts as zero.",
});

const StatusEnum = defineEnum<RecordStatus>(
  "RecordStatus",
  "That a record counts, or else the first reason why it does not.",
  {
    COUNTED: "It matches the channel, and has a figure now.",
    OTHER_TENANT: "Its tenantId is not the channel's.",
    OTHER_DELIVERY_METHOD: "Its deliveryMethod is not the channel's for shipping, or for pickup.",
    OTHER_LOCATION: "It is of a node or a distribution group that this answer does not read.",
    OTHER_UNIT: "Its unitOfMeasure is not the channel's.",
    OTHER_CLASS: "Its productClass is not the channel's.",
    OTHER_SEGMENT: "Its segmentType or segment is not the channel's.",
    NO_WINDOW: "None of its windows covers the present moment.",
    TOO_OLD: "Its computeTs is older than the channel's maxAgeSeconds.",
    RETIRED: "It is retired.",
  },
);

@ObjectType({ simpleResolvers: true, description: "A record, and whether an answer counts it." })
export class ExplainedRecord {
  @Field(() => Availability)
  availability!: Availability;

  @Field(() => StatusEnum)
  status!: RecordStatus;

  @Field(() => Float, {
    nullable: true,
    description:
      "The figure that counts, before the cap. With keepExpired it may be that of a window that " +
      "has ended. Null unless the status is COUNTED.",
  })
  countedQuantity!: number | null;
}

@ObjectType({ simpleResolvers: true, description: "A channel's answer, with its reason." })
export class StockExplanation extends Answer {
  @Field(() => ReasonEnum)
  reason!: StockReason;

  @Field(() => String, {
    description: "One sentence, which names the channel's key or the record to look at.",
  })
  message!: string;

  @Field(() => Float, { description: "The channel's cap. A quantity at it may stand for more." })
  maxQuantity!: number;

  @Field(() => Boolean, { description: "Whether shoppers get it marked as stale." })
  stale!: boolean;

  @Field(() => TimestampScalar, {
    nullable: true,
    description:
      "When the clock alone next changes any of this but `stale`. Null where only an event can.",
  })
  validUntil!: Timestamp | null;

  @Field(() => [ExplainedRecord], {
    description:
      "Up to `first` of the product's records, beginning with those that count. " +
      "For a parent, they are those of the variant that the message names.",
  })
  records!: (ExplainedRecord | Promise<ExplainedRecord>)[];

  @Field(() => Int, { description: "How many records there are, listed or not." })
  recordCount!: number;

  @Field(() => [VariantAnswer], { description: "All of a parent's, in order. Otherwise empty." })
  variants!: VariantAnswer[];
}
