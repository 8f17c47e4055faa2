import { Args, Ctx, Query, Resolver } from "type-graphql";
import { decodeKey, parseAvailabilityId, type Scope } from "../../availability/key.js";
import { requireRole } from "../../roles.js";
import { sumNodes } from "../../store/sum-nodes.js";
import { badCursor, readFilter, readFirst } from "../arguments.js";
import type { Context } from "../context.js";
import { rowCost } from "../row-cost.js";
import { type AvailabilityArgs, NetworkArgs, NodeArgs, TotalsArgs } from "../types/args.js";
import { Availability } from "../types/availability.js";
import { NodeTotal } from "../types/node-total.js";
import { AvailabilityPage, toPage } from "../types/pages.js";

@Resolver()
export class AvailabilityResolver {
  @Query(() => AvailabilityPage, {
    complexity: rowCost.page,
    description:
      "Current figures at ship nodes, by product and then node. No record means unknown, not zero.",
  })
  nodeAvailability(
    @Args(() => NodeArgs) args: NodeArgs,
    @Ctx() context: Context,
  ): Promise<AvailabilityPage> {
    return readPage("NODE", args, context);
  }

  @Query(() => AvailabilityPage, {
    complexity: rowCost.page,
    description:
      "Current figures published for distribution groups. They allow for the network's safety " +
      "stock, so they are not sums of nodes: see nodeTotals.",
  })
  networkAvailability(
    @Args(() => NetworkArgs) args: NetworkArgs,
    @Ctx() context: Context,
  ): Promise<AvailabilityPage> {
    return readPage("NETWORK", args, context);
  }

  @Query(() => [NodeTotal], {
    complexity: rowCost.perItemOf("productIds"),
    description:
      "Sums over ship nodes, one for each product and combination of StockFilter's fields. " +
      "Do not add these up: two delivery methods offer the same stock.",
  })
  async nodeTotals(
    @Args(() => TotalsArgs) args: TotalsArgs,
    @Ctx() { caller, services }: Context,
  ): Promise<NodeTotal[]> {
    requireRole(caller, "read");
    const sums = await sumNodes(services.database, readFilter(args));
    return sums.map((sum) => new NodeTotal(sum));
  }
}

async function readPage(
  scope: Scope,
  args: AvailabilityArgs,
  { caller, services }: Context,
): Promise<AvailabilityPage> {
  requireRole(caller, "read");
  const records = await services.records.find({
    scope,
    filter: { ...readFilter(args), inStock: args.inStock ?? undefined },
    after: typeof args.after === "string" ? readAfter(scope, args.after) : undefined,
    limit: readFirst(args.first) + 1,
  });
  const items = records.map((record) => new Availability(record));
  return toPage(items, args.first, ({ id }) => id);
}

function readAfter(scope: Scope, after: string): string {
  const key = parseAvailabilityId(after);
  return key && decodeKey(key).scope === scope ? key : badCursor(after);
}
