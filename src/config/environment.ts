import { readFileSync } from "node:fs";
import { parse } from "dotenv";
import type { z } from "zod";
import { hasCode, messageOf, StartupError } from "../base/errors.js";

export type Environment = Record<string, string | undefined>;

/** The process's environment, over the `.env` file of the working folder. */
export function loadEnvironment(): Environment {
  let file = "";
  try {
    file = readFileSync(".env", "utf8");
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw new StartupError(`Cannot read .env: ${messageOf(error)}`);
  }
  // Read as UTF-8 it would set nothing, and the service would start without its keys.
  if (file.includes("\0")) throw new StartupError(".env is UTF-16 text: save it as UTF-8.");
  return { ...parse(file), ...process.env };
}

/** Checks some of the settings. One that is blank counts as unset. */
export function readVariables<T>(schema: z.ZodType<T>, environment: Environment): T {
  const trimmed = Object.entries(environment).map(([name, value]) => [
    name,
    value?.trim() || undefined,
  ]);
  const { data, error } = schema.safeParse(Object.fromEntries(trimmed));
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `${String(path[0])} ${message}.`);
  throw new StartupError([...new Set(problems)].join(" "));
}
