import { maxAliasesRule } from "@escape.tech/graphql-armor-max-aliases";
import { maxDepthRule } from "@escape.tech/graphql-armor-max-depth";
import {
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  Kind,
  parse,
  type SelectionSetNode,
  validate,
  visit,
} from "graphql";
import { ServiceError } from "../../base/errors.js";
import { checkLimit, KiB, LIMITS, limitExceeded } from "../../base/limits.js";

const refuse = (what: string, limit: number) => (): never => {
  throw limitExceeded(what, limit);
};

const SHAPE_RULES = [
  maxDepthRule({
    n: LIMITS.documentDepth,
    flattenFragments: true,
    onReject: [refuse("a document's depth", LIMITS.documentDepth)],
  }),
  maxAliasesRule({
    n: LIMITS.documentAliases,
    allowList: [],
    onReject: [refuse("aliases in a document", LIMITS.documentAliases)],
  }),
];

/** GraphQL reads the text from its start for each location of each error. */
const MAX_LOCATED = { characters: 32 * KiB, lines: 500 };

/** Parses a document, and refuses one that would be costly even to validate. */
export function parseWithinLimits(schema: GraphQLSchema, query: string): DocumentNode {
  const lines = countLines(query);
  const document = parseTokens(query);
  checkSelections(document);
  if (query.length > MAX_LOCATED.characters || lines > MAX_LOCATED.lines) {
    dropLocations(document);
  }
  validate(schema, document, SHAPE_RULES);
  return document;
}

/** The limit on tokens leaves out comments, which the syntax tree keeps too. */
function countLines(query: string): number {
  let lines = 1;
  for (const _end of query.matchAll(/\r\n|[\n\r]/g)) {
    checkLimit("lines in a document", ++lines, LIMITS.documentLines);
  }
  return lines;
}

function dropLocations(document: DocumentNode): void {
  visit(document, {
    enter(node) {
      if (node !== document) Object.assign(node, { loc: undefined });
    },
  });
}

function parseTokens(query: string): DocumentNode {
  try {
    return parse(query, { maxTokens: LIMITS.documentTokens });
  } catch (error) {
    if (error instanceof RangeError)
      throw limitExceeded("a document's depth", LIMITS.documentDepth);
    if (error instanceof GraphQLError && error.message.endsWith("Parsing aborted.")) {
      throw limitExceeded("tokens in a document (send data as variables)", LIMITS.documentTokens);
    }
    throw error;
  }
}

/** Validation compares selections pairwise, and fragments that spread each other multiply them. */
function checkSelections({ definitions }: DocumentNode): void {
  const fragments = new Map<string, SelectionSetNode>();
  for (const definition of definitions) {
    if (definition.kind === Kind.FRAGMENT_DEFINITION) {
      fragments.set(definition.name.value, definition.selectionSet);
    }
  }
  const counted = new Set<SelectionSetNode>();
  const within = new Set<SelectionSetNode>();
  let count = 0;
  let introspectionAliases = 0;
  const add = (set: SelectionSetNode | undefined, inIntrospection = false): void => {
    if (!set) return;
    if (within.has(set)) throw new ServiceError("BAD_USER_INPUT", "A fragment spreads itself.");
    within.add(set);
    counted.add(set);
    count += set.selections.length;
    checkLimit("selections in a document, with fragments spread", count, LIMITS.documentSelections);
    for (const selection of set.selections) {
      if (selection.kind !== Kind.FIELD) {
        const isSpread = selection.kind === Kind.FRAGMENT_SPREAD;
        const inner = isSpread ? fragments.get(selection.name.value) : selection.selectionSet;
        add(inner, inIntrospection);
        continue;
      }
      const [alias, name] = [selection.alias?.value ?? "", selection.name.value];
      checkLimit("characters in an alias", alias.length, LIMITS.aliasLength);
      // Introspection has lists within lists, and no reply budget counts them.
      if (alias && (inIntrospection || name === "__schema")) {
        checkLimit("aliases in introspection", ++introspectionAliases, LIMITS.introspectionAliases);
      }
      add(selection.selectionSet, inIntrospection || name === "__schema" || name === "__type");
    }
    within.delete(set);
  };
  const sets = definitions.flatMap((definition) =>
    "selectionSet" in definition ? definition : [],
  );
  for (const { kind, selectionSet } of sets)
    if (kind === Kind.OPERATION_DEFINITION) add(selectionSet);
  for (const { selectionSet } of sets) if (!counted.has(selectionSet)) add(selectionSet);
}
