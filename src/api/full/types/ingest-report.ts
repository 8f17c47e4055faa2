import { Field, ID, Int, ObjectType } from "type-graphql";
import type { Outcome } from "../../../domain/outcomes.js";
import type { Timestamp } from "../../../domain/timestamp.js";
import type { EventResult, Report, ResultCode } from "../../../ingest/report.js";
import { TimestampScalar } from "../../scalars.js";
import { OutcomeEnum, ResultCodeEnum } from "./enums.js";

@ObjectType({ simpleResolvers: true, description: "What became of one event." })
export class IngestResult implements EventResult {
  @Field(() => String, { nullable: true, description: "The event's `id`, where it has one." })
  eventId!: string | null;

  @Field(() => OutcomeEnum)
  outcome!: Outcome;

  @Field(() => ID, {
    nullable: true,
    description: "The record that the event was for. Null for IGNORED and INVALID.",
  })
  availabilityId!: string | null;

  @Field(() => TimestampScalar, {
    nullable: true,
    description: "That record's computeTs after this event. Null for IGNORED and INVALID.",
  })
  storedComputeTs!: Timestamp | null;

  @Field(() => String, {
    nullable: true,
    description: "For every outcome but ACCEPTED: why, naming the field or the computeTs that won.",
  })
  reason!: string | null;

  @Field(() => ResultCodeEnum, { nullable: true, description: "Null where there was an event." })
  code?: ResultCode;
}

@ObjectType({
  simpleResolvers: true,
  description: "What became of a batch. All of it is committed.",
})
export class IngestReport implements Report {
  @Field(() => [IngestResult], { description: "In the order sent." })
  results!: IngestResult[];

  @Field(() => Int)
  accepted!: number;

  @Field(() => Int)
  stale!: number;

  @Field(() => Int)
  duplicate!: number;

  @Field(() => Int)
  ignored!: number;

  @Field(() => Int)
  invalid!: number;
}
