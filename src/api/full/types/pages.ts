import { Field, ObjectType } from "type-graphql";
import type { Timestamp } from "../../../domain/timestamp.js";
import type { FittedPage } from "../../operations/reply.js";
import { TimestampScalar } from "../../scalars.js";
import { DeadLetter } from "./admin.js";
import { Availability } from "./availability.js";
import { AvailabilityChange } from "./change.js";

@ObjectType({ simpleResolvers: true, description: "How to get the next page." })
export class PageInfo {
  @Field(() => Boolean, {
    description:
      "Whether there is more to read now. A page of very large items may end before `first`.",
  })
  hasNextPage!: boolean;

  @Field(() => String, { nullable: true, description: "Pass it as `after`. Opaque." })
  endCursor!: string | null;
}

export interface Page<Item> {
  items: (Item | Promise<Item>)[];
  pageInfo: PageInfo;
}

export function toPage<Row, Item>(
  { items, last, hasMore }: FittedPage<Row, Item>,
  cursorOf: (row: Row) => string,
): Page<Item> {
  const endCursor = last === undefined ? null : cursorOf(last);
  return { items, pageInfo: { hasNextPage: hasMore, endCursor } };
}

@ObjectType({ simpleResolvers: true, description: "Current records, in key order." })
export class AvailabilityPage implements Page<Availability> {
  @Field(() => [Availability])
  items!: Page<Availability>["items"];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;

  @Field(() => TimestampScalar, {
    nullable: true,
    description:
      "When a window's start or end next adds a record to this page or takes one from it, by " +
      "`known`, `inStock` or `maxQuantity`. No update marks that moment, so read the page again " +
      "then. Null where none will. Selecting it takes a scan.",
  })
  validUntil?: Timestamp | null;
}

@ObjectType({
  simpleResolvers: true,
  description: "Accepted updates, in commit order or reversed.",
})
export class ChangePage implements Page<AvailabilityChange> {
  @Field(() => [AvailabilityChange])
  items!: Page<AvailabilityChange>["items"];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;

  @Field(() => String, {
    description: "The cursor of the log's last change, whatever the filter: a way to start now.",
  })
  headCursor!: string;
}

@ObjectType({ simpleResolvers: true, description: "Ids, in byte order." })
export class IdPage implements Page<string> {
  @Field(() => [String])
  items!: Page<string>["items"];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}

@ObjectType({ simpleResolvers: true, description: "Product ids, in byte order." })
export class ProductPage extends IdPage {}

@ObjectType({ simpleResolvers: true, description: "Dead letters, by order of arrival." })
export class DeadLetterPage implements Page<DeadLetter> {
  @Field(() => [DeadLetter])
  items!: Page<DeadLetter>["items"];

  @Field(() => PageInfo)
  pageInfo!: PageInfo;
}
