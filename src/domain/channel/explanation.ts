/** Why a channel gives the answer that it does. The answer itself comes from the same TimelineBuilder. */
import { quote } from "../../base/errors.js";
import { figureSteps, NEVER, stepsFrom } from "../figure.js";
import { EVERYTHING, type Filter, matchesKey } from "../filter.js";
import { decodeKey, type Key } from "../key.js";
import type { Moment } from "../timestamp.js";
import { answerStock, type StockAnswer } from "./answers.js";
import type { Channel } from "./channel.js";
import type { Subject } from "./subject.js";
import { type Figures, type Timeline, TimelineBuilder } from "./timeline.js";

export type StockReason =
  | "COUNTED"
  | "FROM_VARIANTS"
  | "NO_RECORD"
  | "NO_MATCHING_RECORD"
  | "NO_FIGURE"
  | "MIXED_RECORDS"
  | "RETIRED";

/** In the order in which they are looked for. */
const MISMATCHES = [
  ["OTHER_TENANT", "tenantId"],
  ["OTHER_DELIVERY_METHOD", "deliveryMethods"],
  ["OTHER_LOCATION", "locations"],
  ["OTHER_UNIT", "unitOfMeasure"],
  ["OTHER_CLASS", "productClass"],
  ["OTHER_SEGMENT", "segmentType"],
  ["OTHER_SEGMENT", "segment"],
] as const;
type Condition = (typeof MISMATCHES)[number][1];

export type RecordStatus =
  (typeof MISMATCHES)[number][0] | "COUNTED" | "NO_WINDOW" | "TOO_OLD" | "RETIRED";

export interface Verdict extends StockAnswer {
  reason: StockReason;
  message: string;
  /** Until when it holds, and each record's figure too, if no event comes. */
  until: Moment;
}

export interface VariantAnswer extends StockAnswer {
  productId: string;
}

type Why = Pick<Verdict, "reason" | "message">;

/** Is given every record of one product, and holds only those that its message may name. */
export class Explainer {
  private readonly builder: TimelineBuilder;
  private counted = 0;
  private until = NEVER;
  private firstCounted: Key | null = null;
  private silent: { key: Key; status: RecordStatus; hadStock: boolean } | null = null;
  private nearest: { key: Key; fails: Condition[] } | null = null;

  /** `filter` has the store among its locations, where the subject has one. */
  constructor(
    private readonly channel: Channel,
    private readonly subject: Subject,
    private readonly filter: Filter,
    private readonly now: Moment,
  ) {
    this.builder = new TimelineBuilder(channel, now);
  }

  add(record: Figures): RecordStatus {
    const key = decodeKey(record.encodedKey);
    this.until = earliest(this.until, nextStep(figureSteps(record), this.now));
    if (!matchesKey(this.filter, key)) return this.addMismatch(key);
    this.builder.add(record);
    const status = this.builder.whyNoFigure(record) ?? "COUNTED";
    if (status === "COUNTED") {
      this.counted++;
      this.firstCounted ??= key;
    } else if (status !== "RETIRED" && !this.silent?.hadStock) {
      this.silent = { key, status, hadStock: this.builder.lastHadStock(record) };
    }
    return status;
  }

  finish(): Verdict {
    const timeline = this.builder.build();
    const answer = answerStock(this.channel, timeline, this.now);
    const until = earliest(this.until, timeline.outlookUntil, nextStep(timeline.steps, this.now));
    return { ...answer, ...this.why(timeline, answer), until };
  }

  private addMismatch(key: Key): RecordStatus {
    const failed = MISMATCHES.filter(
      ([, condition]) => !matchesKey({ ...EVERYTHING, [condition]: this.filter[condition] }, key),
    );
    const fails = failed.map(([, condition]) => condition);
    if (!this.nearest || distanceOf(fails) < distanceOf(this.nearest.fails)) {
      this.nearest = { key, fails };
    }
    return (failed[0] as (typeof MISMATCHES)[number])[0];
  }

  private why({ hasRecords, mixedField }: Timeline, { quantity }: StockAnswer): Why {
    const { nearest, silent, counted, firstCounted } = this;
    if (!hasRecords && !nearest) {
      const message = `No record has the product id ${quote(this.subject.productId)}, in exactly that spelling.`;
      return { reason: "NO_RECORD", message };
    }
    if (!hasRecords && nearest) {
      const differences = nearest.fails.map((condition) => this.difference(condition, nearest.key));
      const message = `No record matches the channel: the nearest, ${at(nearest.key)}, ${differences.join(", and ")}.`;
      return { reason: "NO_MATCHING_RECORD", message };
    }
    if (mixedField) {
      const message = `The matching records differ in ${mixedField}, so they cannot be added up: set ${mixedField} on the channel.`;
      return { reason: "MIXED_RECORDS", message };
    }
    if (quantity === null && silent) return { reason: "NO_FIGURE", message: this.silence(silent) };
    if (!firstCounted) {
      return { reason: "RETIRED", message: "Every matching record is retired, which counts as 0." };
    }
    const source =
      counted === 1 ? `The record ${at(firstCounted)} gives` : `${counted} records add up to`;
    const cap =
      quantity === this.channel.maxQuantity ? " or more, which is the channel's maxQuantity" : "";
    return { reason: "COUNTED", message: `${source} ${quantity}${cap}.` };
  }

  private silence({ key, status }: { key: Key; status: RecordStatus }): string {
    const cause =
      status === "TOO_OLD"
        ? `is older than the channel's maxAgeSeconds, ${(this.channel.maxAgeMs ?? 0) / 1000}`
        : "has no window that covers the present moment";
    return this.counted > 0
      ? `The records with a figure add up to 0, but the one ${at(key)} last had stock, and ${cause}.`
      : `No matching record has a figure: the one ${at(key)} ${cause}.`;
  }

  private difference(condition: Condition, key: Key): string {
    const { channel, subject } = this;
    const purpose = subject.storeId === null ? "shipping" : "pickup";
    if (condition === "locations") return this.otherLocation(key);
    const [part, configKey, wanted] =
      condition === "deliveryMethods"
        ? ([
            "deliveryMethod",
            `${purpose}.deliveryMethod`,
            channel[purpose].deliveryMethod,
          ] as const)
        : [condition, condition, channel[condition]];
    const has = key[part] === "" ? `no ${part}` : `the ${part} ${quote(key[part])}`;
    return `has ${has} where the channel's ${configKey} is ${wanted ? quote(wanted) : "unset"}`;
  }

  private otherLocation({ scope }: Key): string {
    const { storeId } = this.subject;
    const { distributionGroupId: group } = this.channel.shipping;
    if (storeId !== null) return `is not of the store ${quote(storeId)}`;
    if (group !== undefined)
      return `is not of the channel's shipping.distributionGroupId, ${quote(group)}`;
    return scope === "NODE"
      ? "is not of a node in the channel's shipping.shipNodes"
      : "counts only where the channel's shipping.distributionGroupId names it";
  }
}

/** Another tenant's record is further off than any of the channel's own. */
function distanceOf(fails: Condition[]): number {
  return fails.length + (fails.includes("tenantId") ? MISMATCHES.length : 0);
}

export function nextStep(steps: { from: Moment }[], now: Moment): Moment {
  return stepsFrom(steps, now)[1]?.from ?? NEVER;
}

export function earliest(...moments: Moment[]): Moment {
  return moments.sort()[0] ?? NEVER;
}

function at({ scope, location }: Key): string {
  return `${scope === "NODE" ? "at the node" : "for the group"} ${quote(location)}`;
}
