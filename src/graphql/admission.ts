import { createRequire } from "node:module";
import {
  BREAK,
  type DocumentNode,
  GraphQLError,
  getOperationAST,
  separateOperations,
  validate,
  visit,
} from "graphql";
import { LRUCache } from "lru-cache";
import { ServiceError } from "../errors.js";
import { nestsDeeperThan } from "../events/json.js";
import { checkLimit, KiB, LIMITS, limitExceeded } from "../limits.js";
import { parseWithinLimits } from "./document-limits.js";
import { schema } from "./schema.js";

export interface GraphQLRequest {
  query: string;
  operationName?: string | null;
  variables?: Record<string, unknown> | null;
}

export type Admission = { document: DocumentNode } | { errors: readonly GraphQLError[] };

type Checked =
  { document: DocumentNode; hasAliases: boolean } | { errors: readonly GraphQLError[] };

// Its ES build would load a second copy of graphql.
const { fieldExtensionsEstimator, getComplexity, simpleEstimator } = createRequire(import.meta.url)(
  "graphql-query-complexity",
) as typeof import("graphql-query-complexity");
const ESTIMATORS = [fieldExtensionsEstimator(), simpleEstimator({ defaultComplexity: 0 })];

/** Sized by the text: a syntax tree takes about a hundred times as much memory. */
const checkedDocuments = new LRUCache<string, Checked>({
  maxSize: 256 * KiB,
  sizeCalculation: (_checked, query) => query.length + 1,
});

/**
 * The one gate for GraphQL requests, on HTTP and on the socket. Throws LIMIT_EXCEEDED for one that
 * asks too much, and returns the errors of one that is malformed.
 */
export function admit(request: GraphQLRequest): Admission {
  if (nestsDeeperThan(request.variables, LIMITS.variablesDepth)) {
    throw limitExceeded("the nesting of variables", LIMITS.variablesDepth);
  }
  let checked = checkedDocuments.get(request.query);
  if (!checked) {
    checked = check(request.query);
    checkedDocuments.set(request.query, checked);
  }
  // Without aliases each field comes once, and their own limits keep the total within bounds.
  if ("document" in checked && checked.hasAliases) {
    checkLimit("rows in an operation", countRows(checked.document, request), LIMITS.documentRows);
  }
  return checked;
}

function check(query: string): Checked {
  let document: DocumentNode | undefined;
  try {
    document = parseWithinLimits(query);
    const errors = validate(schema, document);
    return errors.length > 0 ? { errors } : { document, hasAliases: hasAliases(document) };
  } catch (error) {
    if (!(error instanceof GraphQLError)) throw error;
    if (!document) return { errors: [error] };
    // Validation throws on a variable in a subscription's root directive, and would in Apollo too.
    throw new ServiceError("BAD_USER_INPUT", error.message);
  }
}

function hasAliases(document: DocumentNode): boolean {
  let found = false;
  visit(document, {
    Field: ({ alias }) => {
      found = alias !== undefined;
      return found ? BREAK : undefined;
    },
  });
  return found;
}

function countRows(document: DocumentNode, { operationName, variables }: GraphQLRequest): number {
  const operation = getOperationAST(document, operationName);
  const query = operation && separateOperations(document)[operation.name?.value ?? ""];
  if (!query) return 0;
  try {
    return getComplexity({ schema, query, variables: variables ?? {}, estimators: ESTIMATORS });
  } catch (error) {
    if (!(error instanceof GraphQLError)) throw error;
    throw new ServiceError("BAD_USER_INPUT", error.message);
  }
}
