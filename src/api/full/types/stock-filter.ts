import { Field, InputType } from "type-graphql";

@InputType({
  description:
    "Narrows by the rest of a record's key. An omitted or null field matches anything. " +
    "An empty string matches the records where that field is unset.",
})
export class StockFilter {
  @Field(() => [String], { nullable: true, description: "Any of these, in any letter case." })
  deliveryMethods?: string[] | null;

  @Field(() => String, { nullable: true })
  unitOfMeasure?: string | null;

  @Field(() => String, { nullable: true })
  productClass?: string | null;

  @Field(() => String, { nullable: true })
  segmentType?: string | null;

  @Field(() => String, { nullable: true })
  segment?: string | null;

  @Field(() => String, { nullable: true, description: "A bound credential may name only its own." })
  tenantId?: string | null;
}
