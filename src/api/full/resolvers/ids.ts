import type { GraphQLResolveInfo } from "graphql";
import { Args, Ctx, Info, Query, Resolver } from "type-graphql";
import { idProblem } from "../../../domain/key.js";
import { smallRow } from "../../../overload/cost.js";
import type { IdQuery } from "../../../store/records/list-locations.js";
import { readId } from "../../arguments.js";
import { PageCost } from "../../operations/field-cost.js";
import type { Reply } from "../../operations/reply.js";
import { badCursor, readFilter, readFirst, readWords } from "../arguments.js";
import type { Context } from "../context.js";
import { IdsArgs, ProductsArgs } from "../types/args.js";
import { IdPage, type Page, ProductPage, toPage } from "../types/pages.js";

/** The ids that the records use. */
@Resolver()
export class IdsResolver {
  @PageCost
  @Query(() => ProductPage, {
    description: "The ids of the products that have a record, or one that matches the filters.",
  })
  productIds(
    @Args(() => ProductsArgs) args: ProductsArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<ProductPage> {
    const [prefix, filter] = [readId("prefix", args.prefix ?? ""), readFilter(args)];
    return readIds(args, reply, info, ({ words, ...page }) =>
      reader.productIds({ ...page, prefix, filter }, words),
    );
  }

  @PageCost
  @Query(() => IdPage, { description: "The ids of the ship nodes that have a record." })
  shipNodes(
    @Args(() => IdsArgs) args: IdsArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<IdPage> {
    return readIds(args, reply, info, (query) => reader.locations("NODE", query));
  }

  @PageCost
  @Query(() => IdPage, { description: "The ids of the distribution groups that have a record." })
  distributionGroupIds(
    @Args(() => IdsArgs) args: IdsArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<IdPage> {
    return readIds(args, reply, info, (query) => reader.locations("NETWORK", query));
  }

  @PageCost
  @Query(() => IdPage, { description: "The delivery methods that any record has ever had." })
  deliveryMethods(
    @Args(() => IdsArgs) args: IdsArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<IdPage> {
    return readIds(args, reply, info, (query) => reader.deliveryMethods(query));
  }
}

async function readIds(
  { contains, first, after }: IdsArgs,
  reply: Reply,
  info: GraphQLResolveInfo,
  read: (query: IdQuery) => Promise<string[]>,
): Promise<Page<string>> {
  const query = {
    after: typeof after === "string" ? readAfter(after) : undefined,
    limit: readFirst(first) + 1,
    words: readWords("contains", contains),
  };
  const page = await reply.page(info, {
    first,
    read: () => read(query),
    sizeOf: smallRow,
    toItem: (id) => id,
  });
  return toPage(page, cursorOf);
}

function cursorOf(id: string): string {
  return Buffer.from(id).toString("base64url");
}

function readAfter(after: string): string {
  const id = Buffer.from(after, "base64url").toString();
  return cursorOf(id) === after && !idProblem(id) ? id : badCursor(after);
}
