import { type Command, InvalidArgumentError } from "commander";
import { quote, StartupError } from "../base/errors.js";
import { type Criteria, toFilter } from "../domain/filter.js";
import { SCOPES, type Scope } from "../domain/key.js";
import { parseTimestamp, type Timestamp } from "../domain/timestamp.js";

/** The flags with which a command picks records. */
export interface FilterOptions {
  product?: string[];
  shipNode?: string[];
  distributionGroup?: string[];
  scope?: Scope;
  deliveryMethod?: string[];
  tenant?: string;
  unitOfMeasure?: string;
  productClass?: string;
  segmentType?: string;
  segment?: string;
}

export function addFilterOptions(command: Command): Command {
  return command
    .optionsGroup('Filters ("" matches the records where a field is unset):')
    .option("--product <id>", "only this product (repeatable)", repeatable)
    .option("--ship-node <id>", "only this ship node (repeatable)", repeatable)
    .option("--distribution-group <id>", "only this distribution group (repeatable)", repeatable)
    .option("--scope <scope>", "only node records, or only network records", readScope)
    .option("--delivery-method <code>", "only this delivery method (repeatable)", repeatable)
    .option("--tenant <id>", "only this tenant", once)
    .option("--unit-of-measure <unit>", "only this unit of measure", once)
    .option("--product-class <class>", "only this product class", once)
    .option("--segment-type <type>", "only this segment type", once)
    .option("--segment <segment>", "only this segment", once)
    .optionsGroup("Options:");
}

export function filterVariables(options: FilterOptions): Criteria {
  const { scope, unitOfMeasure, productClass, segmentType, segment } = options;
  return {
    productIds: options.product,
    shipNodes: options.shipNode,
    distributionGroupIds: options.distributionGroup,
    scope,
    filter: {
      deliveryMethods: options.deliveryMethod,
      tenantId: options.tenant,
      unitOfMeasure,
      productClass,
      segmentType,
      segment,
    },
  };
}

/** The scopes that the flags leave in. */
export function scopesOf(options: FilterOptions): Scope[] {
  const { locations } = toFilter(filterVariables(options));
  return SCOPES.filter((scope) => locations[scope]?.size !== 0);
}

export function readTime(flag: string, text: string): Timestamp {
  const parsed = parseTimestamp(text);
  if (typeof parsed === "string") return parsed;
  throw new StartupError(`${flag} must be ${parsed.expected}, but is ${quote(text)}.`);
}

/** Commas do not separate values, since an id may hold one. */
function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Commander would keep the last value, and silently drop the others. */
export function once(value: string, earlier: string | undefined): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError("Give this option only once.");
}

function readScope(value: string, earlier: Scope | undefined): Scope {
  const name = once(value, earlier).trim().toUpperCase();
  const scope = SCOPES.find((each) => each === name);
  if (scope) return scope;
  throw new InvalidArgumentError("It must be node or network.");
}
