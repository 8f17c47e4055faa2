import { createRequire } from "node:module";
import {
  BREAK,
  type DocumentNode,
  type ExecutionResult,
  type GraphQLSchema,
  Kind,
  type OperationDefinitionNode,
  visit,
} from "graphql";
import type { CompiledQuery } from "graphql-jit";
import { LRUCache } from "lru-cache";
import { KiB } from "../../base/limits.js";
import { turn } from "../../overload/scheduler.js";

// Its ES build does not load in Node.
const { compileQuery, isCompiledQuery } = createRequire(import.meta.url)(
  "graphql-jit",
) as typeof import("graphql-jit");

export interface OperationCall {
  document: DocumentNode;
  operation: OperationDefinitionNode;
  /** Coerced by graphql-js, since graphql-jit is laxer. Missing where they are not valid. */
  variables: Record<string, unknown> | undefined;
  context: object;
  rootValue?: object;
}

/** Compiling takes as long as some hundreds of executions, so only what repeats is compiled. */
export const RUNS_BEFORE_COMPILING = 20;
const MAX_COMPILED = 100;
const MAX_DOCUMENT = 8 * KiB;
/** Whatever else a document holds never becomes part of generated code. */
const PLAIN_TEXT = /^[\w .:+/-]*$/;

/** Runs a schema's repeated operations as code that graphql-jit generates for them. */
export class CompiledOperations {
  private readonly runs = new WeakMap<OperationDefinitionNode, number>();
  private readonly compiled = new LRUCache<OperationDefinitionNode, CompiledQuery>({
    max: MAX_COMPILED,
  });

  constructor(readonly schema: GraphQLSchema) {}

  /** Null where graphql-js is to run the operation. Nothing has then been done. */
  async execute(call: OperationCall): Promise<ExecutionResult | null> {
    const { operation, variables, context, rootValue } = call;
    const compiled = this.compiled.get(operation) ?? (await this.compileIfDue(call));
    if (!compiled || !variables) return null;

    const { data, errors } = await compiled.query(rootValue, context, variables);
    // graphql-js stops at the error that voids the whole result.
    return { data, errors: data === null ? errors?.slice(0, 1) : errors };
  }

  private async compileIfDue(call: OperationCall): Promise<CompiledQuery | undefined> {
    const { document, operation } = call;
    const runs = (this.runs.get(operation) ?? 0) + 1;
    this.runs.set(operation, runs);
    if (runs !== RUNS_BEFORE_COMPILING || !isPlain(document, operation)) return undefined;
    // Or else a whole cohort's compilations could run with no poll for I/O between them.
    await turn("request");
    // Resolvers give each built-in scalar in its final form, and an enum's values are its names.
    const options = { disableLeafSerialization: true };
    const compiled = compileQuery(this.schema, document, operation.name?.value, options);
    if (!isCompiledQuery(compiled)) return undefined;
    this.compiled.set(operation, compiled);
    // It is counted afresh if it leaves the cache.
    this.runs.delete(operation);
    return compiled;
  }
}

/** Whether an operation keeps to what the two engines are tested to agree on. */
function isPlain(
  document: DocumentNode,
  { operation, selectionSet }: OperationDefinitionNode,
): boolean {
  const [first, ...others] = selectionSet.selections;
  // graphql-jit would go on to the next mutation after one that failed.
  const isOneMutation =
    operation === "mutation" && first?.kind === Kind.FIELD && others.length === 0;
  let plain = (operation === "query" || isOneMutation) && (document.loc?.end ?? 0) <= MAX_DOCUMENT;
  const require = (holds: boolean): typeof BREAK | undefined => {
    plain &&= holds;
    return plain ? undefined : BREAK;
  };
  visit(document, {
    Directive: () => require(false),
    Field: ({ alias }) => require(alias === undefined),
    Name: ({ value }) => require(value === "__typename" || !(value.startsWith("_") || value in {})),
    StringValue: ({ value }) => require(PLAIN_TEXT.test(value)),
  });
  return plain;
}
