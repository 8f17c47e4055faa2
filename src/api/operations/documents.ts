import { hash } from "node:crypto";
import {
  BREAK,
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  Kind,
  type OperationDefinitionNode,
  type OperationTypeNode,
  validate,
  visit,
} from "graphql";
import { LRUCache } from "lru-cache";
import { ServiceError } from "../../base/errors.js";
import { LIMITS, limitExceeded, MiB } from "../../base/limits.js";
import { nestsDeeperThan } from "../../events/json.js";
import { BYTES, COST } from "../../overload/cost.js";
import { CompiledOperations } from "./compiled-operations.js";
import { parseWithinLimits } from "./document-limits.js";
import { checkOperationCost } from "./field-cost.js";
import { checkVariables } from "./variable-limits.js";

export interface GraphQLRequest {
  query: string;
  operationName?: string | null;
  variables?: Record<string, unknown> | null;
}

export interface ValidDocument {
  query: string;
  document: DocumentNode;
  hasAliases: boolean;
  /** About how much memory it takes. */
  bytes: number;
  /** What it costs to run, in look-ups, besides its reads. */
  cost: number;
}

export interface ValidRequest {
  valid: ValidDocument;
  /** Missing where the request names none of the document's operations, which execution refuses. */
  operation: `${OperationTypeNode}` | undefined;
  /** As graphql-js coerces them. Missing where execution refuses them, and reads nothing. */
  variables?: Record<string, unknown>;
}

type Invalid = { errors: readonly GraphQLError[] };
export type Checked = ValidRequest | Invalid;

const CACHE_BYTES = 32 * MiB;

/** The one gate for a schema's requests, on HTTP and on the socket. */
export class Documents {
  /** By the SHA-256 of their text, which is also how Apollo and persisted queries name them. */
  private readonly documents = new LRUCache<string, ValidDocument>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }) => bytes,
    dispose: ({ query }) => this.hashes.delete(query),
  });
  /** Of the same documents. Looking a text up is quicker than hashing it. */
  private readonly hashes = new Map<string, string>();

  readonly compiled: CompiledOperations;

  constructor(readonly schema: GraphQLSchema) {
    this.compiled = new CompiledOperations(schema);
  }

  /** Throws LIMIT_EXCEEDED for a request that asks too much, and returns a malformed one's errors. */
  check(request: GraphQLRequest): Checked {
    if (nestsDeeperThan(request.variables, LIMITS.variablesDepth)) {
      throw limitExceeded("the nesting of variables", LIMITS.variablesDepth);
    }
    const sha256 = this.hashes.get(request.query) ?? hash("sha256", request.query);
    const known = this.find(sha256);
    const checked = known ?? this.parse(request.query);
    if ("errors" in checked) return checked;
    if (!known && this.documents.set(sha256, checked).has(sha256))
      this.hashes.set(request.query, sha256);
    const operation = getOperationAST(checked.document, request.operationName);
    if (!operation) return { valid: checked, operation: undefined };
    const variables = checkVariables(this.schema, operation, request.variables ?? {});
    // Without aliases each field comes once, and their own limits keep the total within bounds.
    if (variables && checked.hasAliases) this.checkCost(checked.document, operation, variables);
    return { valid: checked, operation: operation.operation, variables };
  }

  /** A document that passed lately. */
  find(sha256: string): ValidDocument | undefined {
    return this.documents.get(sha256);
  }

  private parse(query: string): ValidDocument | Invalid {
    let document: DocumentNode | undefined;
    try {
      document = parseWithinLimits(this.schema, query);
      const errors = validate(this.schema, document);
      if (errors.length > 0) return { errors };
      const bytes = 2 * query.length + BYTES.documentToken * countTokens(document);
      const cost = /\b__(schema|type)\b/.test(query) ? COST.introspection : 0;
      return { query, document, hasAliases: hasAliases(document), bytes, cost };
    } catch (error) {
      if (!(error instanceof GraphQLError)) throw error;
      if (!document) return { errors: [error] };
      // Validation throws on a variable in a subscription's root directive, and would in Apollo too.
      throw new ServiceError("BAD_USER_INPUT", error.message);
    }
  }

  private checkCost(
    { definitions }: DocumentNode,
    operation: OperationDefinitionNode,
    variables: Record<string, unknown>,
  ): void {
    const { schema } = this;
    const fragments = Object.fromEntries(
      definitions.flatMap((one) =>
        one.kind === Kind.FRAGMENT_DEFINITION ? [[one.name.value, one]] : [],
      ),
    );
    try {
      checkOperationCost({ schema, fragments, variables }, operation);
    } catch (error) {
      if (error instanceof ServiceError || !(error instanceof GraphQLError)) throw error;
      throw new ServiceError("BAD_USER_INPUT", error.message);
    }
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

/** Comments count too, since the syntax tree keeps them. */
function countTokens({ loc }: DocumentNode): number {
  let count = 0;
  for (let token = loc?.startToken ?? null; token; token = token.next) count++;
  return count;
}
