import { GraphQLScalarType, Kind, type ValueNode, valueFromASTUntyped, visit } from "graphql";
import { GraphQLJSON } from "graphql-scalars";
import { quote, ServiceError } from "../base/errors.js";
import { parseTimestamp, type Timestamp } from "../domain/timestamp.js";
import { isLongInteger } from "../events/long-integers.js";

export const TimestampScalar = new GraphQLScalarType<Timestamp, unknown>({
  name: "Timestamp",
  description:
    "RFC 3339, with an offset. Kept to the microsecond. " +
    "Printed in UTC with 3 decimals, or 6 where they are needed.",
  serialize: (value) => (value instanceof Date ? value.toISOString() : value),
  parseValue: readTimestamp,
  parseLiteral: (node) => readTimestamp(valueFromASTUntyped(node)),
});

function readTimestamp(value: unknown): Timestamp {
  const parsed = parseTimestamp(typeof value === "string" ? value : "");
  if (typeof parsed === "string") return parsed;
  throw new ServiceError("BAD_USER_INPUT", `${quote(value)} must be ${parsed.expected}.`);
}

export const JsonScalar = new GraphQLScalarType({
  ...GraphQLJSON.toConfig(),
  description: "Any JSON value. An integer past 2^53 is taken as a string of its digits.",
  specifiedByURL: undefined,
  parseLiteral: (node, variables) => GraphQLJSON.parseLiteral(quoteLongLiterals(node), variables),
});

function quoteLongLiterals(node: ValueNode): ValueNode {
  return visit(node, {
    IntValue: ({ value }) => (isLongInteger(value) ? { kind: Kind.STRING, value } : undefined),
  });
}
