import { createRequire } from "node:module";
import { type DocumentNode, GraphQLError, type GraphQLSchema } from "graphql";
import type { ComplexityEstimator } from "graphql-query-complexity";
import { ServiceError } from "../../base/errors.js";

// Its ES build would load a second copy of graphql.
const { fieldExtensionsEstimator, getComplexity } = createRequire(import.meta.url)(
  "graphql-query-complexity",
) as typeof import("graphql-query-complexity");

/** What one row may select and still count as one. */
const ALIASES_IN_A_ROW = 32;
const ALIAS_CHARACTERS_IN_A_ROW = 2_048;
const LISTS_IN_A_ROW = 8;

/** Fields without an alias are free, since the schema bounds how many of them a row can have. */
const field: ComplexityEstimator = ({ node: { alias }, type, childComplexity }) => {
  if (!alias || /^(Query|Mutation|Subscription)$/.test(type.name)) return childComplexity;
  return childComplexity + 1 / ALIASES_IN_A_ROW + alias.value.length / ALIAS_CHARACTERS_IN_A_ROW;
};

const rowsOf = (complexity: number): number => Math.max(Math.floor(complexity), 1);

const item: ComplexityEstimator = ({ childComplexity }) => Math.max(childComplexity, 1);

const list: ComplexityEstimator = (options) => 1 / LISTS_IN_A_ROW + (field(options) ?? 0);

const page: ComplexityEstimator = ({ args, childComplexity }) =>
  Math.max(args.first, 0) * rowsOf(childComplexity);

function perItemOf(name: string): ComplexityEstimator {
  return ({ args, childComplexity }) => args[name].length * rowsOf(childComplexity);
}

/**
 * How many rows a field can return. Items that are selected twice count twice, and so does a row
 * that selects twice its share of aliases or of a `list`: a field whose size the data decides.
 */
export const rowCost = { item, list, page, perItemOf };

export function countRows(
  schema: GraphQLSchema,
  query: DocumentNode,
  variables: Record<string, unknown>,
): number {
  try {
    const estimators = [fieldExtensionsEstimator(), field];
    return Math.floor(getComplexity({ schema, query, variables, estimators }));
  } catch (error) {
    if (!(error instanceof GraphQLError)) throw error;
    throw new ServiceError("BAD_USER_INPUT", error.message);
  }
}
