import { quote } from "../base/errors.js";
import { idProblem, normaliseId } from "../domain/key.js";
import { type Problem, problemOf } from "../domain/problem.js";
import { parseTimestamp, type Timestamp } from "../domain/timestamp.js";
import { isObject, type JsonObject } from "./json.js";

/** Makes one event INVALID. */
export class InvalidEvent extends Error {
  constructor(readonly problem: Problem) {
    super(problem.reason);
  }
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const MAX_INT = 2 ** 31 - 1;

/**
 * Reads typed values from one object of an event. Missing, null and "" are all null, and any other
 * value of the wrong kind is an InvalidEvent that names the field and the value.
 */
export class Fields {
  constructor(
    private readonly values: JsonObject,
    private readonly path = "",
  ) {}

  static of(value: unknown, path: string): Fields {
    if (isObject(value)) return new Fields(value, `${path}.`);
    return refuse(path, problemOf("must be an object", `, but is ${quote(value)}`));
  }

  missing(name: string): never {
    const value = this.values[name];
    const found = value === undefined ? "missing" : quote(value);
    return refuse(this.path + name, problemOf("is required", `, but is ${found}`));
  }

  /** `rule` stands for `expected` in the cause, where that changes with the clock or the release. */
  wrong(name: string, expected: string, rule = expected): never {
    const reason = `must be ${expected}, but is ${quote(this.values[name])}`;
    return refuse(this.path + name, { reason, cause: `must be ${rule}` });
  }

  any(name: string): unknown {
    return this.values[name] ?? null;
  }

  object(name: string): Fields {
    return Fields.of(this.given(name) ?? this.missing(name), this.path + name);
  }

  objects(name: string, max: number): Fields[] {
    const value = this.given(name) ?? [];
    if (!Array.isArray(value)) this.wrong(name, "an array");
    if (value.length > max) {
      const rule = `must hold at most ${max} items`;
      refuse(this.path + name, problemOf(rule, `, but holds ${value.length}`));
    }
    return value.map((item, index) => Fields.of(item, `${this.path}${name}[${index}]`));
  }

  id(name: string, normalise: (text: string) => string = normaliseId): string | null {
    const value = this.given(name);
    if (value === null) return null;
    // A long integer arrives as a string. One written as 1e20 has no exact digits.
    if (Number.isSafeInteger(value)) return String(value);
    if (typeof value !== "string") this.wrong(name, "a string, or a whole number in digits");
    const id = normalise(value);
    const problem = idProblem(id);
    return problem ? this.wrong(name, problem) : id;
  }

  timestamp(name: string): Timestamp | null {
    const value = this.given(name);
    if (value === null) return null;
    const parsed = parseTimestamp(typeof value === "string" ? value : "");
    return typeof parsed === "string" ? parsed : this.wrong(name, parsed.expected);
  }

  quantity(name: string): number | null {
    const value = this.given(name);
    if (value === null) return null;
    const isDecimal = typeof value === "string" && DECIMAL.test(value.trim());
    const quantity = isDecimal ? Number(value) : value;
    if (typeof quantity !== "number") this.wrong(name, 'a number such as 2.5 or "2.5"');
    if (!(Math.abs(quantity) <= Number.MAX_SAFE_INTEGER)) this.wrong(name, "within ±2^53");
    return quantity;
  }

  integer(name: string): number | null {
    const value = this.quantity(name);
    if (value === null || (Number.isInteger(value) && Math.abs(value) <= MAX_INT)) return value;
    return this.wrong(name, "a 32-bit whole number");
  }

  boolean(name: string): boolean | null {
    const value = this.given(name);
    if (value === null || typeof value === "boolean") return value;
    if (value === "true" || value === "false") return value === "true";
    return this.wrong(name, "true or false");
  }

  given(name: string): unknown {
    const value = this.values[name] ?? null;
    return typeof value === "string" && value.trim() === "" ? null : value;
  }
}

function refuse(path: string, { reason, cause }: Problem): never {
  const anyIndex = path.replace(/\[\d+\]/g, "[]");
  throw new InvalidEvent({ reason: `${path} ${reason}`, cause: `${anyIndex} ${cause}` });
}
