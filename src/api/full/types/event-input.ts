import { Field, Float, InputType, Int } from "type-graphql";
import type { Timestamp } from "../../../domain/timestamp.js";
import { JsonScalar, TimestampScalar } from "../../scalars.js";

@InputType({ description: "A window of an event. AvailabilityWindow describes its fields." })
class AvailabilityWindowInput {
  @Field(() => TimestampScalar, { nullable: true })
  fromTs?: Timestamp;

  @Field(() => TimestampScalar, { nullable: true })
  toTs?: Timestamp;

  @Field(() => Float)
  availableQuantity!: number;

  @Field(() => Boolean, { nullable: true, description: "True where it is left out." })
  fulfillmentAllowed?: boolean;

  @Field(() => Int, { nullable: true })
  thresholdLevel?: number;

  @Field(() => Float, { nullable: true })
  supplyQuantity?: number;

  @Field(() => Float, { nullable: true })
  demandQuantity?: number;

  @Field(() => Float, { nullable: true })
  reservedQuantity?: number;

  @Field(() => Float, { nullable: true })
  consumedSafetyQuantity?: number;

  @Field(() => Float, { nullable: true })
  shortageQuantity?: number;

  @Field(() => Float, { nullable: true })
  demandShortage?: number;

  @Field(() => Float, { nullable: true })
  reservationShortage?: number;

  @Field(() => Float, { nullable: true })
  safetyShortage?: number;
}

@InputType({ description: "The `data` of an event. Availability describes its fields." })
class AvailabilityDataInput {
  @Field(() => TimestampScalar, {
    description: "When the figures were calculated. The later one wins.",
  })
  computeTs!: Timestamp;

  @Field(() => String)
  productId!: string;

  @Field(() => String)
  deliveryMethod!: string;

  @Field(() => String, {
    nullable: true,
    description: "Required for the productAvailability types.",
  })
  shipNode?: string;

  @Field(() => String, { nullable: true, description: "Required for the dgAvailability types." })
  distributionGroupId?: string;

  @Field(() => String, { nullable: true })
  unitOfMeasure?: string;

  @Field(() => String, { nullable: true })
  productClass?: string;

  @Field(() => String, { nullable: true })
  segmentType?: string;

  @Field(() => String, { nullable: true })
  segment?: string;

  @Field(() => String, { nullable: true })
  tenantId?: string;

  @Field(() => AvailabilityWindowInput)
  currentAvailability!: AvailabilityWindowInput;

  @Field(() => [AvailabilityWindowInput], { nullable: true })
  futureAvailability?: AvailabilityWindowInput[];

  @Field(() => JsonScalar, { nullable: true })
  itemAttributes?: unknown;
}

@InputType({ description: "An availability event, in the shape that SIP publishes." })
export class AvailabilityEventInput {
  @Field(() => String, {
    description:
      "productAvailability.v2 or productAvailabilitySnapshot.v2 for a ship node; " +
      "dgAvailabilityChange.v2, dgAvailabilitySnapshot.v2 or dgAvailabilitySnapshot for a " +
      "distribution group.",
  })
  type!: string;

  @Field(() => String, {
    nullable: true,
    description: "Kept with the record. It need not be unique.",
  })
  id?: string;

  @Field(() => TimestampScalar, {
    nullable: true,
    description: "When the event was published. It decides nothing.",
  })
  time?: Timestamp;

  @Field(() => String, { nullable: true, description: "Passed over." })
  source?: string;

  @Field(() => String, { nullable: true, description: "Passed over." })
  specversion?: string;

  @Field(() => String, { nullable: true, description: "Passed over." })
  datacontenttype?: string;

  @Field(() => AvailabilityDataInput)
  data!: AvailabilityDataInput;
}
