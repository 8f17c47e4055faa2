import type { GraphQLResolveInfo } from "graphql";
import {
  Arg,
  Args,
  Ctx,
  FieldResolver,
  ID,
  Info,
  Int,
  Mutation,
  Query,
  Resolver,
} from "type-graphql";
import { printable, quote, ServiceError } from "../../../base/errors.js";
import { readId, readList } from "../../arguments.js";
import { Cost, PageCost } from "../../operations/field-cost.js";
import { badCursor, readEventId, readFirst } from "../arguments.js";
import type { Context } from "../context.js";
import { DeadLetterCause, Status } from "../types/admin.js";
import { DeadLettersArgs } from "../types/args.js";
import { IngestReport } from "../types/ingest-report.js";
import { DeadLetterPage, toPage } from "../types/pages.js";

@Resolver(() => Status)
export class AdminResolver {
  @Query(() => Status, {
    description: "Role: admin. Whether events are flowing, over all replicas.",
  })
  async status(@Ctx() { grants: { admin } }: Context): Promise<Status> {
    return {
      deadLetterCount: await admin.countDeadLetters(),
      sources: await admin.sources(),
      webhooks: await admin.webhooks(),
      configError: await admin.configError(),
    };
  }

  @FieldResolver(() => [DeadLetterCause], {
    description: "The hundred commonest causes of the stored dead letters, the commonest first.",
  })
  deadLetterCauses(@Ctx() { grants: { admin } }: Context): Promise<DeadLetterCause[]> {
    return admin.countCauses();
  }

  @PageCost
  @Query(() => DeadLetterPage, {
    description: "Role: admin. The invalid events that the webhook, files and Kafka delivered.",
  })
  async deadLetters(
    @Args(() => DeadLettersArgs) args: DeadLettersArgs,
    @Ctx() { grants: { admin }, reply }: Context,
    @Info() info: GraphQLResolveInfo,
  ): Promise<DeadLetterPage> {
    const { first, after, newestFirst, cause, eventId, productId } = args;
    const query = {
      after: typeof after === "string" ? (parseId(after) ?? badCursor(after)) : undefined,
      newestFirst,
      cause: typeof cause === "string" ? printable(cause) : undefined,
      eventId: typeof eventId === "string" ? readEventId(eventId) : undefined,
      productId: typeof productId === "string" ? readId("productId", productId) : undefined,
      limit: readFirst(first) + 1,
    };
    const page = await reply.page(info, {
      first,
      read: (maxBytes) => admin.listDeadLetters({ ...query, maxBytes }),
      sizeOf: ({ origin, reason, body: { length } }) => ({
        storedBytes: length,
        keyBytes: origin.length + reason.length,
        windows: 0,
        payloadBytes: length,
      }),
      toItem: (letter) => ({
        ...letter,
        id: String(letter.id),
        body: Buffer.from(letter.body).toString(),
      }),
    });
    return toPage(page, ({ id }) => String(id));
  }

  @Cost<{ ids: string[] }>({ rows: ({ ids }) => ids.length })
  @Mutation(() => IngestReport, {
    description:
      "Role: admin. Tries each again, and removes those that are no longer INVALID. " +
      "There is a result for each id: one that names no dead letter is INVALID, with the code NO_SUCH_LETTER.",
  })
  replayDeadLetters(
    @Arg("ids", () => [ID]) ids: string[],
    @Ctx() { grants: { admin } }: Context,
  ): Promise<IngestReport> {
    return admin.replayDeadLetters(readIds(ids));
  }

  @Mutation(() => Int, { description: "Role: admin. Returns how many were removed." })
  discardDeadLetters(
    @Arg("ids", () => [ID]) ids: string[],
    @Ctx() { grants: { admin } }: Context,
  ): Promise<number> {
    return admin.discardDeadLetters(readIds(ids));
  }
}

function parseId(text: string): bigint | null {
  return /^\d{1,18}$/.test(text) ? BigInt(text) : null;
}

function readIds(ids: string[]): bigint[] {
  return readList("ids", ids).map((text) => {
    const id = parseId(text);
    if (id !== null) return id;
    throw new ServiceError("BAD_USER_INPUT", `${quote(text)} is not the id of a dead letter.`);
  });
}
