import { Arg, Ctx, Mutation, Resolver } from "type-graphql";
import { Cost } from "../../operations/field-cost.js";
import { JsonScalar } from "../../scalars.js";
import type { Context } from "../context.js";
import { AvailabilityEventInput } from "../types/event-input.js";
import { IngestReport, IngestResult } from "../types/ingest-report.js";

@Resolver()
export class IngestResolver {
  @Mutation(() => IngestResult, {
    description:
      "Role: ingest. Applies the freshness rule to one event, and answers once that is committed. " +
      "The event is held to GraphQL's types: forwarders use ingestEvents.",
  })
  async ingestEvent(
    @Arg("event", () => AvailabilityEventInput) event: AvailabilityEventInput,
    @Ctx() context: Context,
  ): Promise<IngestResult> {
    const { results } = await this.ingestEvents([event], context);
    return results[0] as IngestResult;
  }

  @Cost<{ events: unknown[] }>({ rows: ({ events }) => events.length })
  @Mutation(() => IngestReport, {
    description:
      "Role: ingest. Takes events exactly as their producer sent them, as if one at a time, and " +
      "answers once they are committed. A bad one is INVALID, and does not affect the others.",
  })
  ingestEvents(
    @Arg("events", () => [JsonScalar], { nullable: "items" }) events: unknown[],
    @Ctx() { grants: { writer }, requestBytes }: Context,
  ): Promise<IngestReport> {
    return writer.ingest({
      source: "mutation",
      events: events.map((value) => ({ value })),
      bytes: requestBytes,
    });
  }
}
