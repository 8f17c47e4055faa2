import type { GraphQLResolveInfo } from "graphql";
import { Args, Ctx, Info, Query, Resolver } from "type-graphql";
import { checkLimit, LIMITS } from "../../../base/limits.js";
import { idProblem } from "../../../domain/key.js";
import { smallRow } from "../../../overload/cost.js";
import { readId } from "../../arguments.js";
import { PageCost } from "../../operations/field-cost.js";
import { badCursor, readFirst } from "../arguments.js";
import type { Context } from "../context.js";
import { ProductsArgs } from "../types/args.js";
import { ProductPage, toPage } from "../types/pages.js";

@Resolver()
export class ProductsResolver {
  @PageCost
  @Query(() => ProductPage, {
    description: "The ids of the products that have a record at any node or network.",
  })
  async productIds(
    @Args(() => ProductsArgs) { prefix, contains, first, after }: ProductsArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<ProductPage> {
    const query = {
      prefix: readId("prefix", prefix ?? ""),
      after: typeof after === "string" ? readAfter(after) : undefined,
      limit: readFirst(first) + 1,
    };
    const words = [...new Set((contains ?? "").split(/\s+/).filter(Boolean))];
    checkLimit("words in contains", words.length, LIMITS.searchWords);
    const composed = words.map((word) => readId("contains", word));
    const page = await reply.page(info, {
      first,
      read: () => reader.productIds(query, composed),
      sizeOf: smallRow,
      toItem: (productId) => productId,
    });
    return toPage(page, cursorOf);
  }
}

function cursorOf(productId: string): string {
  return Buffer.from(productId).toString("base64url");
}

function readAfter(after: string): string {
  const productId = Buffer.from(after, "base64url").toString();
  return cursorOf(productId) === after && !idProblem(productId) ? productId : badCursor(after);
}
