import { quote } from "../base/errors.js";
import { answerStock, type StockAnswer, sameAnswer } from "../domain/channel/answers.js";
import type { Channel } from "../domain/channel/channel.js";
import {
  Explainer,
  earliest,
  nextStep,
  type RecordStatus,
  type VariantAnswer,
  type Verdict,
} from "../domain/channel/explanation.js";
import type { Subject } from "../domain/channel/subject.js";
import type { Timeline, VariantTimeline } from "../domain/channel/timeline.js";
import { EVERYTHING, type Filter } from "../domain/filter.js";
import { SCOPES } from "../domain/key.js";
import type { Moment } from "../domain/timestamp.js";
import type { Readable } from "../store/connection/lanes.js";
import { keyRange } from "../store/filter-sql.js";
import { type Fold, foldFirst } from "../store/records/fold-records.js";
import { bytesOfRow, decodeFigures, type RecordRow } from "../store/records/record-format.js";
import { filterOf } from "./selection.js";

export interface ExplainedRow extends RecordRow {
  status: RecordStatus;
}

export interface Explanation extends Verdict {
  rows: ExplainedRow[];
  /** How many there are, of which `rows` are the first. */
  recordCount: number;
  variants: VariantAnswer[];
}

export interface Question {
  channel: Channel;
  subject: Subject;
  now: Moment;
  /** Where it is set, no other tenant's record is read. */
  tenantId: string | undefined;
  maxRows: number;
  /** The rows end with the one that brings them to this size. */
  maxBytes: number;
}

/** Explains a plain product's answer from all its records, as of one moment of the database. */
export async function explainProduct(database: Readable, question: Question): Promise<Explanation> {
  const { subject, tenantId } = question;
  const [explanation] = await foldFirst(database, [subject], {
    filter: { ...EVERYTHING, tenantId },
    kind: "bulk",
    rangesOf: ({ productId }) => SCOPES.map((scope) => keyRange(scope, productId)),
    begin: () => beginExplanation(question),
  });
  return explanation as Explanation;
}

/** A parent's answer, with the records of the variant that decides it. */
export async function explainParent(
  database: Readable,
  question: Question,
  timeline: Timeline,
): Promise<Explanation> {
  const { channel, subject, now } = question;
  const variants = timeline.variants as VariantTimeline[];
  const answer = answerStock(channel, timeline, now);
  const answerOf = (one: VariantTimeline): StockAnswer => answerStock(channel, one.timeline, now);
  const alike = variants.filter(
    (one) => one.timeline.hasRecords && answerOf(one).quantity === answer.quantity,
  );
  // Of those with no stock, the one whose date the parent gives.
  const decider = alike.find((one) => sameAnswer(answerOf(one), answer)) ?? alike[0] ?? variants[0];
  const { productId } = decider as VariantTimeline;
  const variant = await explainProduct(database, {
    ...question,
    subject: { ...subject, productId },
  });
  const why = variant.message.replace(/^./, (initial) => initial.toLowerCase());
  const message = `It is a parent, and ${summaryOf(answer, timeline)} ${quote(productId)}: ${why}`;
  return {
    ...variant,
    ...answer,
    reason: "FROM_VARIANTS",
    message,
    until: earliest(variant.until, ...variants.map((one) => nextStep(one.timeline.steps, now))),
    variants: variants.map((one) => ({ productId: one.productId, ...answerOf(one) })),
  };
}

function summaryOf({ quantity }: StockAnswer, { hasRecords }: Timeline): string {
  if (quantity) return "its best variant is";
  if (quantity === 0) return "each variant that has a record is sold out, such as";
  return hasRecords
    ? "no variant has stock, while the figure is not known for"
    : "no variant has a matching record, such as";
}

function beginExplanation(question: Question): Fold<Explanation> {
  const { channel, subject, now, maxRows, maxBytes } = question;
  const explainer = new Explainer(channel, subject, filterFor(channel, subject), now);
  // Those that count, those that match but have no figure, and the rest.
  const groups = [0, 1, 2].map(() => ({ rows: [] as ExplainedRow[], bytes: 0 }));
  let recordCount = 0;
  return {
    add: (row) => {
      recordCount++;
      const status = explainer.add(decodeFigures(row));
      const group = groups[rankOf(status)] as (typeof groups)[number];
      if (group.rows.length === maxRows || group.bytes >= maxBytes) return;
      group.rows.push({ ...row, status });
      group.bytes += bytesOfRow(row);
    },
    finish: () => ({
      ...explainer.finish(),
      rows: groups.flatMap(({ rows }) => rows).slice(0, maxRows),
      recordCount,
      variants: [],
    }),
  };
}

function rankOf(status: RecordStatus): number {
  if (status === "COUNTED") return 0;
  return status === "NO_WINDOW" || status === "TOO_OLD" || status === "RETIRED" ? 1 : 2;
}

function filterFor(channel: Channel, { storeId }: Subject): Filter {
  if (storeId === null) return filterOf(channel, "shipping");
  const filter = filterOf(channel, "pickup");
  return { ...filter, locations: { ...filter.locations, NODE: new Set([storeId]) } };
}
