import { Field, Int, ObjectType } from "type-graphql";
import { PageInfo } from "./pages.js";

@ObjectType({
  simpleResolvers: true,
  description:
    "One step of a retirement. Go on from endCursor while hasNextPage is true, even after a " +
    "count of 0.",
})
export class RetireReport {
  @Field(() => Int, { description: "How many records this call retired or, in a dry run, would." })
  count!: number;

  @Field(() => Int, { description: "How many of those were in stock at that moment." })
  inStockCount!: number;

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}
