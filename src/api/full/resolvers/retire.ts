import { Args, Ctx, Mutation, Resolver } from "type-graphql";
import { LIMITS } from "../../../base/limits.js";
import { availabilityId, parseAvailabilityId } from "../../../domain/key.js";
import { Cost } from "../../operations/field-cost.js";
import { badCursor, readFilter } from "../arguments.js";
import type { Context } from "../context.js";
import { RetireArgs } from "../types/args.js";
import { RetireReport } from "../types/retire-report.js";

@Resolver()
export class RetireResolver {
  @Cost({ rows: () => LIMITS.retireStepRecords })
  @Mutation(() => RetireReport, {
    description:
      "Role: admin. Withdraws the matching records that were computed before a moment, such as " +
      "those that a snapshot left out. Only an event computed at or after that moment brings one " +
      "back. The filters mean what they do in `changes`. One call examines up to " +
      `${LIMITS.retireStepRecords} records, and is safe to repeat.`,
  })
  async retireAvailability(
    @Args(() => RetireArgs) args: RetireArgs,
    @Ctx() { grants: { admin } }: Context,
  ): Promise<RetireReport> {
    const { computedBefore, dryRun, after } = args;
    const { resumeAfter, ...counts } = await admin.retire({
      filter: readFilter(args),
      computedBefore,
      dryRun,
      after:
        typeof after === "string" ? (parseAvailabilityId(after) ?? badCursor(after)) : undefined,
    });
    const endCursor = resumeAfter && availabilityId(resumeAfter);
    return { ...counts, pageInfo: { hasNextPage: resumeAfter !== null, endCursor } };
  }
}
