import { Field, Float, ID, ObjectType } from "type-graphql";
import type { Change, FeedItem, Transition } from "../../../domain/change.js";
import { encodeCursor } from "../../../domain/cursor.js";
import type { Figure } from "../../../domain/figure.js";
import { availabilityId } from "../../../domain/key.js";
import { Cost } from "../../operations/field-cost.js";
import { Availability } from "./availability.js";
import { TransitionEnum } from "./enums.js";

@ObjectType({ simpleResolvers: true, description: "An accepted update, or a snapshot's record." })
export class AvailabilityChange {
  @Field(() => String, {
    nullable: true,
    description:
      "Pass it as `after` to go on from here, on any replica. Opaque. " +
      "Null on the items of a snapshot, but for the last.",
  })
  cursor: string | null;

  @Cost({ growsWith: "key" })
  @Field(() => ID, { description: "The `id` of the current record." })
  availabilityId: string;

  @Field(() => Availability, { description: "The record as this update left it." })
  availability: Availability;

  @Field(() => Float, {
    nullable: true,
    description:
      "What the record's previous change said. Null on its first, and on the items of a snapshot.",
  })
  previousSellableQuantity: number | null;

  @Field(() => TransitionEnum, {
    nullable: true,
    description:
      "Set where inStock differs from the previous change's, or from what the clock had made of " +
      "the replaced record. Null where the figure is not known.",
  })
  transition: Transition | null;

  constructor(item: FeedItem, figure: Figure, isPast = false) {
    this.cursor = item.cursor && encodeCursor(item.cursor);
    this.availability = new Availability(item.record, figure, isPast ? this.cursor : null);
    this.availabilityId = availabilityId(item.record.encodedKey);
    this.previousSellableQuantity = item.previousSellableQuantity;
    this.transition = item.transition;
  }

  /** A change whose record has an id of its own, which no cache takes for the current one. */
  static past(change: Change): AvailabilityChange {
    return new AvailabilityChange(change, change.figure, true);
  }
}
