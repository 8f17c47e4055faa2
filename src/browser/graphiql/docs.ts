/** Keeps GraphiQL's docs right. By itself it reads the schema only once, and shows no defaults. */
import { type GraphQLSchema, type ValueNode, valueFromASTUntyped } from "graphql";
import { findEditor } from "./editors.js";
import type { Fetcher } from "./fetcher.js";

/** A field, argument or input field, as the graphql-js 17 in GraphiQL builds it. */
interface Member {
  args?: readonly Member[];
  default?: { literal?: ValueNode };
  defaultValue?: unknown;
}

interface DocsProps {
  fetcher: Fetcher;
  onSchemaChange(schema: GraphQLSchema): void;
  onEditHeaders(text: string): void;
}

/** So that a key which is being typed is not tried at each letter. */
const TYPING_PAUSE_MS = 500;

/** Props with which a missing schema is asked for again, once the headers change or a run works. */
export function docsProps(fetcher: Fetcher, storedHeaders: string): DocsProps {
  let hasSchema = false;
  let showsSchemaError = false;
  let timer: number;
  const recover = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => hasSchema || refetchSchema(), TYPING_PAUSE_MS);
  };
  return {
    async fetcher(operation, options) {
      if (operation.operationName !== "IntrospectionQuery") {
        showsSchemaError = false;
        const result = await fetcher(operation, options);
        if ("data" in result) recover();
        return result;
      }
      hasSchema = false;
      // GraphiQL first asks before its Headers are there.
      const sent = findEditor("request-headers")
        ? options
        : { headers: parseHeaders(storedHeaders) };
      const result = await fetcher(operation, sent);
      showsSchemaError ||= "errors" in result;
      return result;
    },
    onSchemaChange(schema) {
      hasSchema = true;
      showDefaults(schema);
      if (showsSchemaError) findEditor("response")?.setValue("");
      showsSchemaError = false;
    },
    onEditHeaders: (text) => (parseHeaders(text) ? recover() : clearTimeout(timer)),
  };
}

/** GraphiQL's keyboard shortcut is the only way to ask it from outside. */
function refetchSchema(): void {
  dispatchEvent(new KeyboardEvent("keydown", { key: "R", ctrlKey: true, shiftKey: true }));
}

/** Undefined for text that is not whole yet. */
function parseHeaders(text: string): Record<string, string> | undefined {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    return undefined;
  }
}

/** The docs read `defaultValue`, which graphql-js 17 has replaced with `default`. */
function showDefaults(schema: GraphQLSchema): void {
  for (const type of Object.values(schema.getTypeMap())) {
    const fields: Member[] = "getFields" in type ? Object.values(type.getFields()) : [];
    for (const member of fields.flatMap((field) => field.args ?? field)) {
      const literal = member.default?.literal;
      if (literal) member.defaultValue = valueFromASTUntyped(literal);
    }
  }
}
