import { TimedOut } from "../../base/errors.js";
import { checkLimit, LIMITS } from "../../base/limits.js";
import { ExactSum } from "../../domain/exact-sum.js";
import { figureAt } from "../../domain/figure.js";
import type { Filter } from "../../domain/filter.js";
import {
  byBytes,
  decodeKey,
  encodeKey,
  KEY_PARTS,
  KEY_SEPARATOR,
  type Key,
} from "../../domain/key.js";
import {
  fromSortable,
  type Moment,
  SORTABLE_LENGTH,
  type Timestamp,
  toSortable,
} from "../../domain/timestamp.js";
import type { Lane } from "../connection/lanes.js";
import { keyPart, keyRange, NOT_RETIRED, oneOf, stockConditions } from "../filter-sql.js";
import { allOf, join, sql } from "../sql.js";
import { hasSteps, storedFigure } from "./figure-columns.js";
import { type Fold, foldFirst } from "./fold-records.js";
import { decodeFigures } from "./record-format.js";

export interface NodeSum {
  /** What the summed records have in common. Its location is empty. */
  key: Key;
  sellableQuantity: number;
  nodeCount: number;
  inStockNodeCount: number;
  unknownNodeCount: number;
  latestComputeTs: Timestamp;
}

type Row = Omit<NodeSum, "key" | "latestComputeTs"> & { common: string; latest: Moment };

const KEY_WITHOUT_LOCATION = sql`concat_ws(${KEY_SEPARATOR}::text, ${join(
  KEY_PARTS.map((part) => (part === "location" ? sql`''` : keyPart(part))),
)})`;

/** Sums records that differ only in their ship node. Anything else would count stock twice. */
export async function sumNodes(lane: Lane, filter: Filter, at: Moment): Promise<NodeSum[]> {
  const productIds = [...(filter.productIds ?? [])];
  const ranges = productIds.map((productId) => keyRange("NODE", productId));
  const conditions = [
    ...oneOf(keyPart("location"), filter.locations.NODE),
    ...stockConditions(filter),
    NOT_RETIRED,
  ];
  const stored = await lane.query<Row & { hasSteps: boolean }>(sql`
    SELECT sums.* FROM unnest(
      ${ranges.map(({ from }) => from)}::text[], ${ranges.map(({ to }) => to)}::text[]
    ) AS wanted (low, high), LATERAL (
      SELECT ${KEY_WITHOUT_LOCATION} AS common,
        coalesce(sum(figure), 0)::float8 AS "sellableQuantity",
        count(*)::int AS "nodeCount",
        count(*) FILTER (WHERE figure > 0)::int AS "inStockNodeCount",
        count(*) FILTER (WHERE figure IS NULL)::int AS "unknownNodeCount",
        left(max(rank), ${SORTABLE_LENGTH}) AS latest,
        bool_and(${hasSteps()}) AS "hasSteps"
      FROM (SELECT *, ${storedFigure(at)} AS figure FROM availability) AS records
      WHERE key > low AND key < high AND ${allOf(conditions)}
      GROUP BY common
    ) AS sums
    ORDER BY common LIMIT ${LIMITS.documentRows + 1}`);
  checkLimit("rows of nodeTotals", stored.length, LIMITS.documentRows);

  const isWhole = stored.every((row) => row.hasSteps);
  const rows = isWhole ? stored : await sumRecords(lane, productIds, filter, at);
  return rows.map(({ common, latest, ...sums }) => ({
    ...sums,
    key: decodeKey(common),
    latestComputeTs: fromSortable(latest),
  }));
}

/** The same from the records themselves, where an earlier release wrote some of them. */
async function sumRecords(
  lane: Lane,
  productIds: string[],
  filter: Filter,
  at: Moment,
): Promise<Row[]> {
  const deadline = performance.now() + lane.timeoutMs;
  const sums: Row[][] = [];
  while (sums.length < productIds.length) {
    if (performance.now() > deadline)
      throw new TimedOut("The read took too long. Ask for fewer products.");
    const some = await foldFirst(lane, productIds.slice(sums.length), {
      filter,
      kind: "bulk",
      rangesOf: (productId) => [keyRange("NODE", productId)],
      begin: () => sumOneProduct(at),
    });
    sums.push(...some);
  }
  return sums.flat().sort((a, b) => byBytes(a.common, b.common));
}

function sumOneProduct(at: Moment): Fold<Row[]> {
  const sums = new Map<string, Omit<Row, "sellableQuantity"> & { total: ExactSum }>();
  return {
    add(row) {
      const record = decodeFigures(row);
      if (record.retired) return;
      const common = encodeKey({ ...decodeKey(row.key), location: "" });
      const counts = { nodeCount: 0, inStockNodeCount: 0, unknownNodeCount: 0 };
      const sum = sums.get(common) ?? { common, latest: "", total: new ExactSum(), ...counts };
      sums.set(common, sum);
      const figure = figureAt(record, at);
      sum.total.add(figure ?? 0);
      sum.nodeCount++;
      if (figure) sum.inStockNodeCount++;
      if (figure === null) sum.unknownNodeCount++;
      if (toSortable(record.computeTs) > sum.latest) sum.latest = toSortable(record.computeTs);
    },
    finish: () =>
      [...sums.values()].map(({ total, ...sum }) => ({ ...sum, sellableQuantity: total.value })),
  };
}
