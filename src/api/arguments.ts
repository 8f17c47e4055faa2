import { quote, ServiceError } from "../base/errors.js";
import { checkLimit, LIMITS } from "../base/limits.js";
import { idProblem, normaliseId } from "../domain/key.js";

export function readList<Item>(name: string, list: Item[]): Item[] {
  checkLimit(`items in ${name}`, list.length, LIMITS.listItems);
  return list;
}

export function readId(name: string, text: string, normalise = normaliseId): string {
  const id = normalise(text);
  const problem = idProblem(id);
  if (!problem) return id;
  throw new ServiceError("BAD_USER_INPUT", `${name} must be ${problem}, but has ${quote(text)}.`);
}
