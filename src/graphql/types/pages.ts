import { Field, ObjectType } from "type-graphql";
import { rowCost } from "../row-cost.js";
import { DeadLetter } from "./admin.js";
import { Availability } from "./availability.js";
import { AvailabilityChange } from "./change.js";

@ObjectType({ simpleResolvers: true, description: "How to get the next page." })
export class PageInfo {
  @Field(() => Boolean, { description: "Whether there is more to read now." })
  hasNextPage!: boolean;

  @Field(() => String, { nullable: true, description: "Pass it as `after`. Opaque." })
  endCursor!: string | null;
}

export interface Page<Item> {
  items: Item[];
  pageInfo: PageInfo;
}

/** Makes a page from a read of `first + 1` rows: the extra one only shows that there is more. */
export function toPage<Item>(
  rows: Item[],
  first: number,
  cursorOf: (item: Item) => string,
): Page<Item> {
  const items = rows.slice(0, first);
  const last = items.at(-1);
  const endCursor = last === undefined ? null : cursorOf(last);
  return { items, pageInfo: { hasNextPage: rows.length > first, endCursor } };
}

@ObjectType({ simpleResolvers: true, description: "Current records, in key order." })
export class AvailabilityPage implements Page<Availability> {
  @Field(() => [Availability], { complexity: rowCost.item })
  items!: Availability[];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}

@ObjectType({
  simpleResolvers: true,
  description: "Accepted updates, in commit order or reversed.",
})
export class ChangePage implements Page<AvailabilityChange> {
  @Field(() => [AvailabilityChange], { complexity: rowCost.item })
  items!: AvailabilityChange[];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;

  @Field(() => String, {
    description: "The cursor of the log's last change, whatever the filter: a way to start now.",
  })
  headCursor!: string;
}

@ObjectType({ simpleResolvers: true, description: "Product ids, in byte order." })
export class ProductPage implements Page<string> {
  @Field(() => [String], { complexity: rowCost.item })
  items!: string[];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}

@ObjectType({ simpleResolvers: true, description: "Dead letters, by order of arrival." })
export class DeadLetterPage implements Page<DeadLetter> {
  @Field(() => [DeadLetter], { complexity: rowCost.item })
  items!: DeadLetter[];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}
