import { Field, ObjectType } from "type-graphql";
import type { Key } from "../../../domain/key.js";

/** The parts of a key that say what stock it is, wherever that is held. Unset parts are null. */
@ObjectType()
export abstract class Stock {
  @Field(() => String, { simple: true, description: "The item, as the producer names it." })
  productId: string;

  @Field(() => String, { simple: true, description: "In upper case, such as SHP or PICK." })
  deliveryMethod: string;

  @Field(() => String, { simple: true, nullable: true, description: "What the quantities count." })
  unitOfMeasure: string | null;

  @Field(() => String, { simple: true, nullable: true, description: "Such as NEW or OPEN_BOX." })
  productClass: string | null;

  @Field(() => String, { simple: true, nullable: true, description: "The kind of `segment`." })
  segmentType: string | null;

  @Field(() => String, { simple: true, nullable: true, description: "Whom the stock is kept for." })
  segment: string | null;

  @Field(() => String, {
    simple: true,
    nullable: true,
    description: "Whose stock it is. A credential that is bound to a tenant sees no other.",
  })
  tenantId: string | null;

  constructor(key: Key) {
    this.productId = key.productId;
    this.deliveryMethod = key.deliveryMethod;
    this.unitOfMeasure = key.unitOfMeasure || null;
    this.productClass = key.productClass || null;
    this.segmentType = key.segmentType || null;
    this.segment = key.segment || null;
    this.tenantId = key.tenantId || null;
  }
}
