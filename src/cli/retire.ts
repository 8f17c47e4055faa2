import { SingleBar } from "cli-progress";
import { quote, StartupError } from "../base/errors.js";
import { parseTimestamp, type Timestamp } from "../domain/timestamp.js";
import { type FilterOptions, filterVariables } from "./filter-options.js";
import { ServiceClient, type ServiceOptions } from "./service-client.js";

export interface RetireOptions extends ServiceOptions, FilterOptions {
  before: string;
  apply?: boolean;
}

interface Tally {
  count: number;
  inStockCount: number;
}

interface Step extends Tally {
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

const RETIRE = `mutation Retire($computedBefore: Timestamp!, $productIds: [String!],
  $shipNodes: [String!], $distributionGroupIds: [String!], $scope: Scope, $filter: StockFilter,
  $dryRun: Boolean!, $after: String) {
  step: retireAvailability(computedBefore: $computedBefore, productIds: $productIds,
    shipNodes: $shipNodes, distributionGroupIds: $distributionGroupIds, scope: $scope,
    filter: $filter, dryRun: $dryRun, after: $after) {
    count inStockCount pageInfo { hasNextPage endCursor }
  }
}`;

/** Counts the matching records that were computed before a time, and with --apply retires them. */
export async function retire(options: RetireOptions): Promise<void> {
  const computedBefore = readBefore(options.before);
  const client = new ServiceClient(options);
  const dryRun = !options.apply;
  const variables = { ...filterVariables(options), computedBefore, dryRun };

  const tally: Tally = { count: 0, inStockCount: 0 };
  const progress = startProgress(dryRun ? "found" : "retired");
  let after: string | null = null;
  try {
    do {
      const { step }: { step: Step } = await client.graphql(RETIRE, { ...variables, after });
      tally.count += step.count;
      tally.inStockCount += step.inStockCount;
      progress.update(tally.count);
      after = step.pageInfo.hasNextPage ? step.pageInfo.endCursor : null;
    } while (after !== null);
  } catch (error) {
    if (dryRun || after === null || !(error instanceof StartupError)) throw error;
    throw new StartupError(
      `Stopped after retiring ${summarise(tally)}: run it again to finish. ${error.message}`,
    );
  } finally {
    progress.stop();
  }
  const advice = dryRun && tally.count > 0 ? " Add --apply to do it." : "";
  console.log(`${dryRun ? "Would retire" : "Retired"} ${summarise(tally)}.${advice}`);
}

function readBefore(text: string): Timestamp {
  const parsed = parseTimestamp(text);
  if (typeof parsed === "string") return parsed;
  throw new StartupError(`--before must be ${parsed.expected}, but is ${quote(text)}.`);
}

/** It draws on standard error, and only where that is a terminal. */
function startProgress(verb: string): SingleBar {
  const bar = new SingleBar({
    format: `{value} records ${verb}, {duration_formatted}`,
    clearOnComplete: true,
    linewrap: true,
  });
  bar.start(Number.MAX_SAFE_INTEGER, 0);
  return bar;
}

function summarise({ count, inStockCount }: Tally): string {
  return `${count} ${count === 1 ? "record" : "records"} (${inStockCount} in stock)`;
}
