import type { ComplexityEstimator } from "graphql-query-complexity";

const item: ComplexityEstimator = () => 1;

const page: ComplexityEstimator = ({ args, childComplexity }) =>
  Math.max(args.first, 0) * Math.max(childComplexity, 1);

function perItemOf(list: string): ComplexityEstimator {
  return ({ args, childComplexity }) => args[list].length * Math.max(childComplexity, 1);
}

/** How many rows a field can return. A list of items that is selected twice counts twice. */
export const rowCost = { item, page, perItemOf };
