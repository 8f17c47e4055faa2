import type { GraphQLResolveInfo } from "graphql";
import { Args, Ctx, Info, Query, Resolver } from "type-graphql";
import { LIMITS } from "../../../base/limits.js";
import type { ExplainedRow, Explanation } from "../../../channels/explain.js";
import { figureAt, figureSteps, NEVER, stepsFrom } from "../../../domain/figure.js";
import { fromSortable, momentAt } from "../../../domain/timestamp.js";
import { smallRow } from "../../../overload/cost.js";
import { decodeRecord, measureRecord } from "../../../store/records/record-format.js";
import { readId, readStoreId } from "../../arguments.js";
import { Cost, PageCost } from "../../operations/field-cost.js";
import { badCursor, readFirst } from "../arguments.js";
import type { Context } from "../context.js";
import { Availability } from "../types/availability.js";
import { Channel, ChannelStorePage } from "../types/channel.js";
import { ChannelPageArgs, ExplainArgs } from "../types/channel-args.js";
import { type ExplainedRecord, StockExplanation } from "../types/explanation.js";
import { toPage } from "../types/pages.js";

@Resolver()
export class ChannelsResolver {
  @Cost({ rows: () => LIMITS.listItems })
  @Query(() => [Channel], { description: "Those that the caller may read." })
  channels(
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<Channel[]> {
    const inspectors = reader.channels();
    const names = inspectors.map(({ channel }) => channel.name);
    return reply.build(info, names, async () => {
      const channels: Channel[] = [];
      for (const one of inspectors) channels.push(new Channel(one, await one.status()));
      return channels;
    });
  }

  @PageCost
  @Query(() => ChannelStorePage, { description: "Empty where the channel has no stores file." })
  async channelStores(
    @Args(() => ChannelPageArgs) { channel, first, after }: ChannelPageArgs,
    @Ctx() { grants: { reader }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<ChannelStorePage> {
    const stores = [...(reader.channel(channel).channel.pickup.stores?.values() ?? [])];
    const start = stores.findIndex(({ shipNode }) => shipNode === after) + 1;
    if (typeof after === "string" && start === 0) badCursor(after);
    const page = await reply.page(info, {
      first: readFirst(first),
      read: async () => stores.slice(start, start + first + 1),
      sizeOf: ({ shipNode, name }) => smallRow(shipNode + (name ?? "")),
      toItem: (store) => store,
    });
    return toPage(page, ({ shipNode }) => shipNode);
  }

  // A parent's variants come whatever `first` is.
  @Cost({ rows: () => Math.max(LIMITS.explainedRecords, LIMITS.variants) })
  @Query(() => StockExplanation, {
    description:
      "Why a channel gives shoppers the answer that it does, with the exact figures behind it.",
  })
  async explainStock(
    @Args(() => ExplainArgs) args: ExplainArgs,
    @Ctx() { grants: { reader }, reply, now }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<StockExplanation> {
    const channel = reader.channel(args.channel);
    const storeId = readStoreId(args);
    const subject = {
      productId: readId("productId", args.productId),
      storeId: storeId && readId("storeId", storeId),
    };
    const moment = momentAt(now());
    const maxRows = readFirst(args.first);
    const { keepExpired, maxQuantity } = channel.channel;
    let explanation!: Explanation;
    const { items } = await reply.page<ExplainedRow, ExplainedRecord>(info, {
      first: maxRows,
      read: async (maxBytes) => {
        explanation = await channel.explain({ subject, now: moment, maxRows, maxBytes });
        return explanation.rows;
      },
      sizeOf: measureRecord,
      toItem: (row) => {
        const record = decodeRecord(row);
        const [{ quantity }] = stepsFrom(figureSteps(record, keepExpired), moment);
        return {
          availability: new Availability(record, figureAt(record, moment)),
          status: row.status,
          countedQuantity: row.status === "COUNTED" ? quantity : null,
        };
      },
    });
    const { until, variants } = explanation;
    const validUntil = until < NEVER ? fromSortable(until) : null;
    const variantIds = variants.map(({ productId }) => productId);
    const stale = await channel.isStale();
    const explained = { ...explanation, maxQuantity, stale, validUntil, records: items };
    return reply.build(info, variantIds, () => explained);
  }
}
