import type { GraphQLResolveInfo } from "graphql";
import { Args, Ctx, Info, Query, Resolver } from "type-graphql";
import { LIMITS, limitExceeded } from "../../../base/limits.js";
import { figureAt } from "../../../domain/figure.js";
import {
  availabilityId,
  decodeKey,
  encodeKey,
  parseAvailabilityId,
  type Scope,
} from "../../../domain/key.js";
import { momentAt } from "../../../domain/timestamp.js";
import { smallRow } from "../../../overload/cost.js";
import { decodeRecord, measureRecord } from "../../../store/records/record-format.js";
import { Cost, PageCost, selects } from "../../operations/field-cost.js";
import { badCursor, readFilter, readFirst, readRecordFilter } from "../arguments.js";
import type { Context } from "../context.js";
import { type AvailabilityArgs, NetworkArgs, NodeArgs, TotalsArgs } from "../types/args.js";
import { Availability } from "../types/availability.js";
import { NodeTotal } from "../types/node-total.js";
import { AvailabilityPage, toPage } from "../types/pages.js";

@Resolver()
export class AvailabilityResolver {
  @PageCost
  @Query(() => AvailabilityPage, {
    description:
      "Current figures at ship nodes, by product and then node. No record means unknown, not zero.",
  })
  nodeAvailability(
    @Args(() => NodeArgs) args: NodeArgs,
    @Ctx() context: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<AvailabilityPage> {
    return readPage("NODE", args, context, info);
  }

  @PageCost
  @Query(() => AvailabilityPage, {
    description:
      "Current figures published for distribution groups. They allow for the network's safety " +
      "stock, so they are not sums of nodes: see nodeTotals.",
  })
  networkAvailability(
    @Args(() => NetworkArgs) args: NetworkArgs,
    @Ctx() context: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<AvailabilityPage> {
    return readPage("NETWORK", args, context, info);
  }

  @Cost<TotalsArgs>({ rows: ({ productIds }) => productIds.length })
  @Query(() => [NodeTotal], {
    description:
      "Sums over ship nodes, one for each product and combination of StockFilter's fields. " +
      "Do not add these up: two delivery methods offer the same stock.",
  })
  async nodeTotals(
    @Args(() => TotalsArgs) args: TotalsArgs,
    @Ctx() { grants: { reader }, reply, now }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<(NodeTotal | Promise<NodeTotal>)[]> {
    const filter = readFilter(args);
    const { items, hasMore } = await reply.page(info, {
      first: LIMITS.documentRows,
      read: () => reader.nodeTotals(filter, momentAt(now())),
      sizeOf: ({ key }) => smallRow(encodeKey(key)),
      toItem: (sum) => new NodeTotal(sum),
    });
    if (hasMore) throw limitExceeded("bytes in a reply", LIMITS.replyBytes);
    return items;
  }
}

async function readPage(
  scope: Scope,
  args: AvailabilityArgs,
  { grants: { reader }, reply, now }: Context,
  info: GraphQLResolveInfo,
): Promise<AvailabilityPage> {
  // One moment for the filter and the figures, so that they agree.
  const at = momentAt(now());
  const filter = readRecordFilter(args, at);
  const after = typeof args.after === "string" ? readAfter(scope, args.after) : undefined;
  const first = readFirst(args.first);
  const page = await reply.page(info, {
    first,
    read: (maxBytes) => reader.records({ scope, filter, after, limit: first + 1, maxBytes }),
    sizeOf: measureRecord,
    toItem: (row) => {
      const record = decodeRecord(row);
      return new Availability(record, figureAt(record, at));
    },
  });
  const result = toPage(page, ({ key }) => availabilityId(key));
  const { figure } = filter;
  if (!figure || !selects(info, "validUntil")) return result;
  const last = page.hasMore ? page.last?.key : undefined;
  return { ...result, validUntil: await reader.turnover({ scope, filter, figure, after, last }) };
}

function readAfter(scope: Scope, after: string): string {
  const key = parseAvailabilityId(after);
  return key && decodeKey(key).scope === scope ? key : badCursor(after);
}
