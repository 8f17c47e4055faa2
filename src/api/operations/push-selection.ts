import {
  type DocumentNode,
  type ExecutionArgs,
  type ExecutionResult,
  execute,
  GraphQLObjectType,
  GraphQLSchema,
  getOperationAST,
  getVariableValues,
  Kind,
  type OperationDefinitionNode,
  OperationTypeNode,
  TypeInfo,
  visit,
  visitWithTypeInfo,
} from "graphql";
import { CompiledOperations } from "./compiled-operations.js";

interface Query {
  document: DocumentNode;
  operation: OperationDefinitionNode;
  compiled: CompiledOperations;
}

const compiledOf = new WeakMap<GraphQLSchema, CompiledOperations>();
const queryOf = new WeakMap<OperationDefinitionNode, Query>();

/**
 * What a subscription selects of each item. Its arguments only chose the items, so they are left
 * out: GraphQL would otherwise check a list of 250 ids again for every push.
 */
export class PushSelection {
  /** Only those that the selection itself uses. */
  readonly variables: Record<string, unknown>;
  private readonly query: Query;

  /** `args` must be those of a subscription that has started. Its context may be replaced. */
  constructor(private readonly args: ExecutionArgs) {
    const subscription = getOperationAST(args.document, args.operationName) as Query["operation"];
    this.query = queryOf.get(subscription) ?? toQuery(args, subscription);
    queryOf.set(subscription, this.query);
    const used = this.query.operation.variableDefinitions?.map(
      ({ variable }) => variable.name.value,
    );
    this.variables = Object.fromEntries(
      Object.entries(args.variableValues ?? {}).filter(([name]) => used?.includes(name)),
    );
  }

  async execute(rootValue: object): Promise<ExecutionResult> {
    const { document, operation, compiled } = this.query;
    const { schema } = compiled;
    const context = this.args.contextValue as object;
    const definitions = operation.variableDefinitions ?? [];
    const variables = getVariableValues(schema, definitions, this.variables).coerced;
    return (
      (await compiled.execute({ document, operation, variables, context, rootValue })) ??
      execute({
        schema,
        document,
        variableValues: this.variables,
        contextValue: context,
        rootValue,
      })
    );
  }
}

function toQuery({ schema, document }: ExecutionArgs, subscription: Query["operation"]): Query {
  const compiled = compiledOf.get(schema) ?? new CompiledOperations(withoutArguments(schema));
  compiledOf.set(schema, compiled);

  const bare = { ...subscription, operation: OperationTypeNode.QUERY, variableDefinitions: [] };
  const fragments = document.definitions.filter(({ kind }) => kind === Kind.FRAGMENT_DEFINITION);
  const used = new Set<string>();
  const types = new TypeInfo(compiled.schema);
  visit(
    { ...document, definitions: [bare, ...fragments] },
    visitWithTypeInfo(types, {
      Argument: () => (types.getArgument() ? undefined : false),
      Variable: ({ name }) => void used.add(name.value),
    }),
  );
  const variableDefinitions = subscription.variableDefinitions?.filter(({ variable }) =>
    used.has(variable.name.value),
  );
  const operation = { ...bare, variableDefinitions };
  return { document: { ...document, definitions: [operation, ...fragments] }, operation, compiled };
}

/** A schema whose queries are the other's subscriptions, with no arguments. */
function withoutArguments(schema: GraphQLSchema): GraphQLSchema {
  const root = (schema.getSubscriptionType() as GraphQLObjectType).toConfig();
  for (const field of Object.values(root.fields)) field.args = {};
  return new GraphQLSchema({ query: new GraphQLObjectType(root) });
}
