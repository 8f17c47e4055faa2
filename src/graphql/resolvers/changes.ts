import { Args, Ctx, Query, Resolver, Root, Subscription } from "type-graphql";
import type { FeedItem } from "../../availability/change.js";
import { encodeCursor, parseCursor } from "../../availability/cursor.js";
import { ServiceError } from "../../errors.js";
import type { Start } from "../../feed/subscriber.js";
import { requireRole } from "../../roles.js";
import { readChanges } from "../../store/read-changes.js";
import { readChangeFilter, readFirst } from "../arguments.js";
import type { Context } from "../context.js";
import { rowCost } from "../row-cost.js";
import { ChangesArgs, SubscriptionArgs } from "../types/args.js";
import { AvailabilityChange } from "../types/change.js";
import { ChangePage } from "../types/pages.js";

const LOCATIONS =
  "shipNodes with distributionGroupIds means either, and one alone leaves out the other scope.";

@Resolver()
export class ChangesResolver {
  @Query(() => ChangePage, {
    complexity: rowCost.page,
    description:
      "Accepted updates past `after`, or else from the oldest one retained. endCursor is the last " +
      "position scanned: it advances even when nothing matches, so a worker that polls misses " +
      `nothing. A page may be short or empty while hasNextPage is true. ${LOCATIONS}`,
  })
  async changes(
    @Args(() => ChangesArgs) args: ChangesArgs,
    @Ctx() { caller, services }: Context,
  ): Promise<ChangePage> {
    requireRole(caller, "read");
    const { changes, end, hasNextPage, head } = await readChanges(services.database, {
      filter: readChangeFilter(args),
      after: typeof args.after === "string" ? parseCursor(args.after) : undefined,
      newestFirst: args.newestFirst,
      first: readFirst(args.first),
    });
    return {
      items: changes.map(AvailabilityChange.past),
      pageInfo: { hasNextPage, endCursor: encodeCursor(end) },
      headCursor: encodeCursor(head),
    };
  }

  @Subscription(() => AvailabilityChange, {
    description:
      "Each matching accepted update, once and in commit order, whichever replica took it. It " +
      "starts now, or from `after`, or with a `snapshot` of the current records: not both. " +
      LOCATIONS,
    subscribe: ({ args, context }) => subscribe(args, context),
  })
  availabilityChanged(
    @Root() item: FeedItem | undefined,
    @Args(() => SubscriptionArgs) _args: SubscriptionArgs,
  ): AvailabilityChange {
    if (item) return new AvailabilityChange(item);
    throw new ServiceError("BAD_USER_INPUT", "Subscribe on a WebSocket, with graphql-ws.");
  }
}

function subscribe(args: SubscriptionArgs, { caller, services }: Context): AsyncIterable<FeedItem> {
  requireRole(caller, "read");
  return services.feed.subscribe(readChangeFilter(args), readStart(args));
}

function readStart({ after, snapshot }: SubscriptionArgs): Start {
  if (typeof after !== "string") return snapshot ? "snapshot" : "now";
  if (snapshot) throw new ServiceError("BAD_USER_INPUT", "Give `after` or `snapshot`, not both.");
  return parseCursor(after);
}
