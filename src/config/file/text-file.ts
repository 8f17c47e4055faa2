import { readFileSync, statSync } from "node:fs";
import { hasCode, messageOf, printable, StartupError } from "../../base/errors.js";
import { MiB } from "../../base/limits.js";

/** What is wrong with a file, and where, as one line. */
export function fileError(path: string, problem: string, line?: number): StartupError {
  return new StartupError(printable(`${path}${line ? `, line ${line}` : ""}: ${problem}.`));
}

/** A UTF-8 file's text, without its BOM and with every line ending as "\n". */
export function readTextFile(path: string, maxBytes: number, saveAs: string): string {
  const bytes = readBytes(path, maxBytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw fileError(path, `the file is not UTF-8 text. Save it as ${saveAs}`);
  }
}

function readBytes(path: string, maxBytes: number): Buffer {
  try {
    if (statSync(path).size <= maxBytes) return readFileSync(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) throw fileError(path, "there is no such file");
    if (hasCode(error, "EISDIR")) throw fileError(path, "this is a folder, not a file");
    throw fileError(path, `the file cannot be read (${messageOf(error)})`);
  }
  throw fileError(path, `the file is larger than the limit of ${maxBytes / MiB} MiB`);
}
