import { GraphQLScalarType, valueFromASTUntyped } from "graphql";
import { GraphQLJSON } from "graphql-scalars";
import { parseTimestamp, type Timestamp } from "../../availability/timestamp.js";
import { quote, ServiceError } from "../../errors.js";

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
  description: "Any JSON value.",
  specifiedByURL: undefined,
});
