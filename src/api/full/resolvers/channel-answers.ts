import type { GraphQLResolveInfo } from "graphql";
import { Args, Ctx, Info, Query, Resolver, Root, Subscription } from "type-graphql";
import { ServiceError } from "../../../base/errors.js";
import { checkLimit, LIMITS } from "../../../base/limits.js";
import { type AnswerFilter, FEED_START, type FeedAnswer } from "../../../domain/channel/feed.js";
import { type Subject, subjectKey } from "../../../domain/channel/subject.js";
import { type Cursor, encodeCursor, parseCursor } from "../../../domain/cursor.js";
import { idProblem, KEY_SEPARATOR } from "../../../domain/key.js";
import { type RowSize, smallRow } from "../../../overload/cost.js";
import type { ListedAnswer, ListQuery } from "../../../store/answers/list-answers.js";
import { pushed, readId, readList, readStoreId } from "../../arguments.js";
import { Cost, PageCost } from "../../operations/field-cost.js";
import type { FittedPage } from "../../operations/reply.js";
import { badCursor, readFirst, readWords } from "../arguments.js";
import type { Context } from "../context.js";
import { ChannelAnswer, ChannelAnswerPage, ListedAnswerPage } from "../types/channel-answer.js";
import { AnswerListArgs, FeedArgs, FeedPageArgs } from "../types/channel-args.js";

@Resolver()
export class ChannelAnswersResolver {
  @PageCost
  @Query(() => ChannelAnswerPage, {
    description:
      "A channel's stored answers, in the order in which they last changed: all of them, or those " +
      "that have changed past `after`. endCursor is the last position scanned, so a worker can " +
      "poll with it. A page may be short or empty while hasNextPage is true.",
  })
  async channelStock(
    @Args(() => FeedPageArgs) args: FeedPageArgs,
    @Ctx() context: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<ChannelAnswerPage> {
    const channel = context.grants.reader.channel(args.channel);
    const query = {
      filter: readFilter(args),
      after: readAfter(args),
      first: readFirst(args.first),
    };
    const { page, items, last, hasMore } = await fitAnswers(context, info, () =>
      channel.page(query),
    );
    const endCursor = hasMore && last ? last.cursor : encodeCursor(page.end);
    const pageInfo = { hasNextPage: hasMore || page.hasNextPage, endCursor };
    return { items, pageInfo, headCursor: encodeCursor(page.head), complete: page.complete };
  }

  @Cost<AnswerListArgs>({ rows: ({ first, variants }) => first * (1 + variants) })
  @Query(() => ListedAnswerPage, {
    description:
      "The same answers by product and then by store, for a file or a list. Each comes once, even " +
      "if it changes meanwhile. A page may be short or empty while hasNextPage is true.",
  })
  async channelStockByProduct(
    @Args(() => AnswerListArgs) args: AnswerListArgs,
    @Ctx() context: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<ListedAnswerPage> {
    const channel = context.grants.reader.channel(args.channel);
    const query = readListQuery(args);
    const { page, items, last, hasMore } = await fitAnswers(context, info, () =>
      channel.list(query),
    );
    const end = hasMore ? last : page.last;
    const endCursor = end ? Buffer.from(subjectKey(end)).toString("base64url") : null;
    return {
      items,
      pageInfo: { hasNextPage: endCursor !== null, endCursor },
      complete: page.complete,
    };
  }

  @Subscription(() => ChannelAnswer, {
    description:
      "The feed of `channelStock`, from its start or from `after`, and then live. An answer that is " +
      "already superseded may be skipped, and an older one never follows a newer one.",
    subscribe: ({ args, context }) => {
      const { grants, paceRead } = context as Context;
      return grants.reader
        .channel(args.channel)
        .subscribe(readFilter(args), readAfter(args), paceRead);
    },
  })
  channelStockChanged(
    @Root() answer: FeedAnswer | undefined,
    @Args(() => FeedArgs) _args: FeedArgs,
  ): ChannelAnswer {
    return pushed(answer);
  }
}

async function fitAnswers<Page extends { answers: FeedAnswer[] }>(
  { reply }: Context,
  info: GraphQLResolveInfo,
  read: () => Promise<Page>,
): Promise<FittedPage<FeedAnswer, Page["answers"][number]> & { page: Page }> {
  let page!: Page;
  const fitted = await reply.page<FeedAnswer, FeedAnswer>(info, {
    first: LIMITS.pageItems,
    read: async () => {
      page = await read();
      return page.answers;
    },
    sizeOf,
    toItem: (answer) => answer,
  });
  return { ...fitted, page };
}

/** An answer's variants weigh as a record's windows do: each repeats its part of the selection. */
function sizeOf(answer: FeedAnswer & Partial<ListedAnswer>): RowSize {
  const { variants = [] } = answer;
  const ids = subjectKey(answer) + variants.map(({ productId }) => productId).join("");
  return { ...smallRow(ids), windows: variants.length };
}

function readListQuery(args: AnswerListArgs): ListQuery {
  const { atStores, levels, variants, after } = args;
  const storeId = readStoreId(args);
  if (variants < 0) {
    throw new ServiceError("BAD_USER_INPUT", `variants must be 0 or more, but is ${variants}.`);
  }
  const limit = readFirst(args.first);
  checkLimit("variants", variants, LIMITS.variants);
  checkLimit("rows in a page, with their variants,", limit * (1 + variants), LIMITS.documentRows);
  return {
    stores: atStores || storeId !== null,
    storeId: storeId === null ? undefined : readId("storeId", storeId),
    levels: levels ? readList("levels", levels) : undefined,
    words: readWords("contains", args.contains),
    withParents: args.parents,
    variants,
    after: typeof after === "string" ? parseListCursor(after) : undefined,
    limit,
  };
}

function readFilter({ stores, storeIds, levels }: FeedArgs): AnswerFilter {
  return {
    stores,
    storeIds: storeIds
      ? readList("storeIds", storeIds).map((id) => readId("storeIds", id))
      : undefined,
    levels: levels ? readList("levels", levels) : undefined,
  };
}

function readAfter({ after }: FeedArgs): Cursor {
  return typeof after === "string" ? parseCursor(after) : FEED_START;
}

function parseListCursor(text: string): Subject {
  const key = Buffer.from(text, "base64url").toString();
  const parts = key.split(KEY_SEPARATOR);
  const isWellFormed = parts.length <= 2 && parts.every((id) => id !== "" && !idProblem(id));
  if (!isWellFormed || Buffer.from(key).toString("base64url") !== text) badCursor(text);
  return { productId: parts[0] as string, storeId: parts[1] ?? null };
}
