import { Field, FieldResolver, Float, Int, ObjectType, Resolver, Root } from "type-graphql";
import type { Timestamp } from "../../../domain/timestamp.js";
import { sellableIn, type Window } from "../../../domain/window.js";
import { TimestampScalar } from "../../scalars.js";

@ObjectType({
  simpleResolvers: true,
  description: "What is available during a span of time. Each window is a total, not an increment.",
})
export class AvailabilityWindow implements Window {
  @Field(() => TimestampScalar, { nullable: true, description: "Included. Null is an open start." })
  fromTs!: Timestamp | null;

  @Field(() => TimestampScalar, {
    nullable: true,
    description: "Excluded. Null is an open end. SIP sends the year 2500 to mean never.",
  })
  toTs!: Timestamp | null;

  @Field(() => Float, { description: "As published: it may be a fraction, or negative." })
  availableQuantity!: number;

  @Field(() => Boolean, { description: "True where the event leaves it out." })
  fulfillmentAllowed!: boolean;

  @Field(() => Int, { nullable: true, description: "As published. 0 does not mean out of stock." })
  thresholdLevel!: number | null;

  @Field(() => Float, { nullable: true, description: "Stock on hand or expected." })
  supplyQuantity!: number | null;

  @Field(() => Float, { nullable: true, description: "Stock that orders ask for." })
  demandQuantity!: number | null;

  @Field(() => Float, { nullable: true, description: "Stock held by reservations." })
  reservedQuantity!: number | null;

  @Field(() => Float, { nullable: true, description: "Stock held back as safety stock." })
  consumedSafetyQuantity!: number | null;

  @Field(() => Float, { nullable: true, description: "What supply fails to cover." })
  shortageQuantity!: number | null;

  @Field(() => Float, { nullable: true, description: "Demand that supply fails to cover." })
  demandShortage!: number | null;

  @Field(() => Float, { nullable: true, description: "Reservations that supply fails to cover." })
  reservationShortage!: number | null;

  @Field(() => Float, { nullable: true, description: "Safety stock that supply fails to cover." })
  safetyShortage!: number | null;
}

/** Apart from the class, because windows reach GraphQL as the plain objects that records hold. */
@Resolver(() => AvailabilityWindow)
export class WindowResolver {
  @FieldResolver(() => Float, {
    description: "availableQuantity, or 0 where that is negative or fulfillment is not allowed.",
  })
  sellableQuantity(@Root() window: Window): number {
    return sellableIn(window);
  }
}
