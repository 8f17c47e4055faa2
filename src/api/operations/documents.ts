import { hash } from "node:crypto";
import {
  BREAK,
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  separateOperations,
  validate,
  visit,
} from "graphql";
import { LRUCache } from "lru-cache";
import { ServiceError } from "../../base/errors.js";
import { checkLimit, LIMITS, limitExceeded, MiB } from "../../base/limits.js";
import { nestsDeeperThan } from "../../events/json.js";
import { COST } from "../../overload/meter.js";
import { CompiledOperations } from "./compiled-operations.js";
import { parseWithinLimits } from "./document-limits.js";
import { countRows } from "./row-cost.js";
import { checkVariables } from "./variable-limits.js";

export interface GraphQLRequest {
  query: string;
  operationName?: string | null;
  variables?: Record<string, unknown> | null;
}

/** A valid document. */
export interface Admitted {
  query: string;
  document: DocumentNode;
  hasAliases: boolean;
  /** About how much memory it takes. */
  bytes: number;
  /** What it costs to run, in look-ups, besides its reads. */
  cost: number;
}

export type Checked = Admitted | { errors: readonly GraphQLError[] };

const CACHE_BYTES = 32 * MiB;
const BYTES_PER_TOKEN = 300;

/** The one gate for a schema's requests, on HTTP and on the socket. */
export class Admission {
  /** By the SHA-256 of their text, which is also how Apollo and persisted queries name them. */
  private readonly documents = new LRUCache<string, Admitted>({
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
  admit(request: GraphQLRequest): Checked {
    if (nestsDeeperThan(request.variables, LIMITS.variablesDepth)) {
      throw limitExceeded("the nesting of variables", LIMITS.variablesDepth);
    }
    const sha256 = this.hashes.get(request.query) ?? hash("sha256", request.query);
    const known = this.find(sha256);
    const checked = known ?? this.check(request.query);
    if ("errors" in checked) return checked;
    if (!known && this.documents.set(sha256, checked).has(sha256))
      this.hashes.set(request.query, sha256);
    const operation = getOperationAST(checked.document, request.operationName);
    if (operation) checkVariables(this.schema, operation, request.variables ?? {});
    // Without aliases each field comes once, and their own limits keep the total within bounds.
    if (checked.hasAliases) this.checkRows(checked.document, request);
    return checked;
  }

  /** A document that was admitted lately. */
  find(sha256: string): Admitted | undefined {
    return this.documents.get(sha256);
  }

  private check(query: string): Checked {
    let document: DocumentNode | undefined;
    try {
      document = parseWithinLimits(this.schema, query);
      const errors = validate(this.schema, document);
      if (errors.length > 0) return { errors };
      const bytes = 2 * query.length + BYTES_PER_TOKEN * countTokens(document);
      const cost = /\b__(schema|type)\b/.test(query) ? COST.introspection : 0;
      return { query, document, hasAliases: hasAliases(document), bytes, cost };
    } catch (error) {
      if (!(error instanceof GraphQLError)) throw error;
      if (!document) return { errors: [error] };
      // Validation throws on a variable in a subscription's root directive, and would in Apollo too.
      throw new ServiceError("BAD_USER_INPUT", error.message);
    }
  }

  private checkRows(document: DocumentNode, { operationName, variables }: GraphQLRequest): void {
    const operation = getOperationAST(document, operationName);
    const query = operation && separateOperations(document)[operation.name?.value ?? ""];
    if (!query) return;
    checkLimit(
      "rows in an operation, where aliases and lists within a row count too,",
      countRows(this.schema, query, variables ?? {}),
      LIMITS.documentRows,
    );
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
