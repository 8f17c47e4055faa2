import { StartupError } from "../base/errors.js";
import { type FilterOptions, filterVariables, readTime } from "./filter-options.js";
import { counted, progressBar, UNKNOWN_TOTAL } from "./progress.js";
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
  const computedBefore = readTime("--before", options.before);
  const client = new ServiceClient(options);
  const dryRun = !options.apply;
  const variables = { ...filterVariables(options), computedBefore, dryRun };

  const tally: Tally = { count: 0, inStockCount: 0 };
  const progress = progressBar(
    `{value} records ${dryRun ? "found" : "retired"}, {duration_formatted}`,
  );
  progress.start(UNKNOWN_TOTAL, 0);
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

function summarise({ count, inStockCount }: Tally): string {
  return `${counted(count, "record")} (${inStockCount} in stock)`;
}
