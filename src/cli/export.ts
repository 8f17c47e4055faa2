import { hasCode, messageOf, quote, StartupError } from "../base/errors.js";
import type { Scope } from "../domain/key.js";
import { type ExportedRecord, FORMATS } from "./export-formats.js";
import { type FilterOptions, filterVariables, readTime, scopesOf } from "./filter-options.js";
import { counted, progressBar, UNKNOWN_TOTAL } from "./progress.js";
import { ServiceClient, type ServiceOptions } from "./service-client.js";
import { setV8Flags } from "./v8-flags.js";

export interface ExportOptions extends ServiceOptions, FilterOptions {
  format: keyof typeof FORMATS;
  inStock?: boolean;
  outOfStock?: boolean;
  maxQuantity?: string;
  computedBefore?: string;
}

interface Page {
  items: ExportedRecord[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

const PAGE_SIZE = 500;
/** What a shell reports for a command that SIGPIPE ended. */
const BROKEN_PIPE_EXIT_CODE = 141;

const LISTS: Record<Scope, { field: string; locations: string }> = {
  NODE: { field: "nodeAvailability", locations: "shipNodes" },
  NETWORK: { field: "networkAvailability", locations: "distributionGroupIds" },
};

/** Streams the current records to standard output, and returns the exit code. */
export async function exportRecords(options: ExportOptions): Promise<number> {
  setV8Flags("export");
  const format = FORMATS[options.format];
  const variables = readVariables(options);
  const scopes = scopesOf(options);
  if (scopes.length === 0) {
    throw new StartupError("--scope leaves out the locations that you named: nothing can match.");
  }
  const client = new ServiceClient(options);
  // Each write's callback gets the error.
  process.stdout.on("error", () => {});

  const progress = progressBar("{value} records, {duration_formatted}");
  // Not among the records themselves.
  if (!process.stdout.isTTY) progress.start(UNKNOWN_TOTAL, 0);
  let [count, hasBegun] = [0, false];
  try {
    for (const scope of scopes) {
      for await (const records of readPages(client, queryOf(scope, format.selection), variables)) {
        const header = hasBegun ? "" : format.header;
        hasBegun = true;
        await write(header + format.lines(records));
        count += records.length;
        progress.update(count);
      }
    }
  } catch (error) {
    if (hasCode(error, "EPIPE")) return BROKEN_PIPE_EXIT_CODE;
    if (!hasBegun) throw error;
    throw new StartupError(
      `The output is incomplete: it stops after ${counted(count, "record")}. ${messageOf(error)}`,
    );
  } finally {
    progress.stop();
  }
  console.error(`Exported ${counted(count, "record")}.`);
  return 0;
}

/** Reads one page ahead of its consumer, and no further. */
async function* readPages(
  client: ServiceClient,
  query: string,
  variables: object,
): AsyncGenerator<ExportedRecord[]> {
  const read = (after: string | null): Promise<{ page: Page }> => {
    const reading = client.graphql<{ page: Page }>(query, { ...variables, after });
    // It may fail before anything waits for it.
    reading.catch(() => {});
    return reading;
  };
  let next: Promise<{ page: Page }> | null = read(null);
  while (next) {
    const { items, pageInfo }: Page = (await next).page;
    next = pageInfo.hasNextPage ? read(pageInfo.endCursor) : null;
    yield items;
  }
}

function queryOf(scope: Scope, selection: string): string {
  const { field, locations } = LISTS[scope];
  return `query Export($productIds: [String!], $${locations}: [String!], $filter: StockFilter,
    $inStock: Boolean, $maxQuantity: Float, $computedBefore: Timestamp, $after: String) {
    page: ${field}(productIds: $productIds, ${locations}: $${locations}, filter: $filter,
      inStock: $inStock, maxQuantity: $maxQuantity, computedBefore: $computedBefore,
      first: ${PAGE_SIZE}, after: $after) {
      items { ${selection} } pageInfo { hasNextPage endCursor }
    }
  }`;
}

function readVariables(options: ExportOptions): object {
  const { inStock, outOfStock, maxQuantity, computedBefore } = options;
  return {
    ...filterVariables(options),
    inStock: outOfStock ? false : inStock,
    maxQuantity: maxQuantity === undefined ? undefined : readQuantity(maxQuantity),
    computedBefore:
      computedBefore === undefined ? undefined : readTime("--computed-before", computedBefore),
  };
}

function readQuantity(text: string): number {
  if (/^(\d{1,15}(\.\d*)?|\.\d+)$/.test(text.trim())) return Number(text);
  throw new StartupError(`--max-quantity must be a number such as 2.5, but is ${quote(text)}.`);
}

/** Resolves once the text has left this process, so a slow reader slows the export. */
function write(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) => (error ? reject(error) : resolve()));
  });
}
