import {
  type GraphQLSchema,
  getNullableType,
  getVariableValues,
  isLeafType,
  type OperationDefinitionNode,
  typeFromAST,
} from "graphql";
import { ServiceError } from "../../base/errors.js";
import { checkLimit, KiB, LIMITS } from "../../base/limits.js";
import { isObject } from "../../events/json.js";
import { footprintOf } from "../../overload/cost.js";

/** Variables up to this size get all their errors, from execution. */
const SMALL_BYTES = 4 * KiB;

/**
 * Refuses variables that would be costly to execute with. GraphQL copies a list for each field
 * that uses it, and prints a bad value whole for each of its faults. Returns them as graphql-js
 * coerces them, or undefined where execution will refuse them.
 */
export function checkVariables(
  schema: GraphQLSchema,
  { variableDefinitions = [] }: OperationDefinitionNode,
  variables: Record<string, unknown>,
): Record<string, unknown> | undefined {
  for (const { variable, type } of variableDefinitions) {
    if (isLeafType(getNullableType(typeFromAST(schema, type)))) continue;
    const name = variable.name.value;
    const value = variables[name];
    for (const list of isObject(value) ? Object.values(value) : [value]) {
      if (Array.isArray(list)) checkLimit(`items in $${name}`, list.length, LIMITS.variableItems);
    }
  }
  const { coerced, errors } = getVariableValues(schema, variableDefinitions, variables, {
    maxErrors: 1,
  });
  if (errors?.[0] && footprintOf(variables) > SMALL_BYTES) {
    throw new ServiceError("BAD_USER_INPUT", errors[0].message);
  }
  return coerced;
}
