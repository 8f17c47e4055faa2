import { Arg, Ctx, Field, Float, ID, ObjectType } from "type-graphql";
import { type Figure, windowAt } from "../../../domain/figure.js";
import { availabilityId, type Scope } from "../../../domain/key.js";
import type { AvailabilityRecord } from "../../../domain/record.js";
import { momentAt, type Timestamp, toSortable } from "../../../domain/timestamp.js";
import { sellableIn } from "../../../domain/window.js";
import { Cost } from "../../operations/field-cost.js";
import { JsonScalar, TimestampScalar } from "../../scalars.js";
import type { Context } from "../context.js";
import { ScopeEnum } from "./enums.js";
import { Stock } from "./stock.js";
import { AvailabilityWindow } from "./window.js";

@ObjectType({
  simpleResolvers: true,
  description: "The freshest figures for one product, at one location, by one delivery method.",
})
export class Availability extends Stock {
  readonly #encodedKey: string;
  readonly #version: string | null;

  @Cost({ growsWith: "key" })
  @Field(() => ID, {
    description:
      "Derived from the record's key alone, so that client caches merge pushed updates. In " +
      "`changes` it names the past version, so that history never overwrites a cached record.",
  })
  get id(): string {
    const id = availabilityId(this.#encodedKey);
    return this.#version ? `${id}@${this.#version}` : id;
  }

  @Field(() => ScopeEnum, { description: "Which of shipNode and distributionGroupId is set." })
  scope: Scope;

  @Field(() => String, { nullable: true, description: "The store or warehouse, in NODE scope." })
  shipNode: string | null;

  @Field(() => String, { nullable: true, description: "The network, in NETWORK scope." })
  distributionGroupId: string | null;

  @Field(() => TimestampScalar, { description: "When the producer calculated these figures." })
  computeTs: Timestamp;

  @Field(() => String, { nullable: true, description: "The `id` of the event that set them." })
  eventId: string | null;

  @Field(() => TimestampScalar, { nullable: true, description: "When that event was published." })
  eventTime: Timestamp | null;

  @Field(() => TimestampScalar, { description: "When Freshstock accepted that event." })
  acceptedAt: Timestamp;

  @Field(() => Float, {
    description:
      "That of the window which covers the present moment or, in a change, the moment of its " +
      "commit. It is 0 where none does: see `known`.",
  })
  sellableQuantity: number;

  @Field(() => Boolean, {
    description:
      "Whether a window covers that moment. Where none does, the stock is unknown, not sold out.",
  })
  known: boolean;

  @Field(() => Boolean, { description: "Whether sellableQuantity is above zero." })
  inStock: boolean;

  @Field(() => Boolean, {
    description:
      "True only in a change: retireAvailability withdrew the record. It then has one endless " +
      "window of 0, and is in no page, total or snapshot until a fresh event brings it back.",
  })
  retired: boolean;

  @Field(() => AvailabilityWindow, {
    description: "As published, also once its toTs has passed and it is no longer sellable.",
  })
  currentAvailability: AvailabilityWindow;

  @Cost({ growsWith: "windows" })
  @Field(() => [AvailabilityWindow], {
    description: "The later windows, as published.",
  })
  futureAvailability: AvailabilityWindow[];

  @Cost({ growsWith: "payload" })
  @Field(() => JsonScalar, {
    nullable: true,
    description: "As published. A snapshot event without them keeps the earlier ones.",
  })
  itemAttributes: unknown;

  /** With a `version`, it has an id of its own, which no cache takes for the current record's. */
  constructor(record: AvailabilityRecord, figure: Figure, version: string | null = null) {
    const { key } = record;
    super(key);
    this.#encodedKey = record.encodedKey;
    this.#version = version;
    this.scope = key.scope;
    this.shipNode = key.scope === "NODE" ? key.location : null;
    this.distributionGroupId = key.scope === "NETWORK" ? key.location : null;
    this.computeTs = record.computeTs;
    this.eventId = record.eventId;
    this.eventTime = record.eventTime;
    this.acceptedAt = record.acceptedAt;
    this.sellableQuantity = figure ?? 0;
    this.known = figure !== null;
    this.inStock = this.sellableQuantity > 0;
    this.retired = record.retired;
    this.currentAvailability = record.currentAvailability;
    this.futureAvailability = record.futureAvailability;
    this.itemAttributes = record.itemAttributes;
  }

  @Cost({ growsWith: "windows" })
  @Field(() => AvailabilityWindow, {
    nullable: true,
    description: "The window that covers `time`, the later one where two do, or else null.",
  })
  windowAt(
    @Arg("time", () => TimestampScalar) time: Timestamp,
    @Ctx() { now }: Context,
  ): AvailabilityWindow | null {
    const { currentAvailability, futureAvailability } = this;
    const moment = toSortable(time);
    // A window that has begun for its producer covers the present, but not all of the past.
    const isPast = moment < momentAt(now());
    return windowAt(isPast ? { currentAvailability, futureAvailability } : this, moment);
  }

  @Cost({ growsWith: "windows" })
  @Field(() => Float, {
    nullable: true,
    description:
      "The sellable quantity of the window that covers `time`, by default now. Null where none does.",
  })
  sellableAt(
    @Arg("time", () => TimestampScalar, { nullable: true }) time: Timestamp | null | undefined,
    @Ctx() context: Context,
  ): number | null {
    const window = time ? this.windowAt(time, context) : windowAt(this, momentAt(context.now()));
    return window && sellableIn(window);
  }
}
