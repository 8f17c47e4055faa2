import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { scratchFolder } from "../support/cleanup.js";

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const FENCE = /^ *(`{3,}|~{3,})(\S*) *([^\n]*)\n(.*?)^ *\1/gms;

/** Every fenced block. A `fileName` after its language lets the page's other blocks use it. */
export const BLOCKS = PAGES.flatMap((page) => {
  const text = readFileSync(page, "utf8");
  return [...text.matchAll(FENCE)].map(({ 2: language, 3: fileName, 4: code, index }) => {
    const place = `${page}:${text.slice(0, index).split("\n").length}`;
    return { page, place, language, fileName, code };
  });
});

export const proseOf = (page) => readFileSync(page, "utf8").replace(FENCE, "");

export function findBlock(page, text) {
  const found = BLOCKS.filter((block) => block.page === page && block.code.includes(text));
  if (found.length !== 1) throw new Error(`${found.length} blocks of ${page} hold "${text}".`);
  return found[0];
}

/**
 * Takes a block for a test of its own, and gives its code. Write both arguments as literals:
 * blocks.test.ts finds these calls in the tests' source, and runs every other block itself.
 */
export const blockWith = (page, text) => findBlock(page, text).code;

/** A user's working folder, with the examples and the files that these pages show. */
export function folderFor(...pages) {
  const folder = scratchFolder();
  cpSync("examples", join(folder, "examples"), { recursive: true });
  for (const block of BLOCKS)
    if (pages.includes(block.page) && block.fileName)
      writeFileSync(join(folder, block.fileName), block.code);
  return folder;
}

/** Imports code from the manual, with the checkout's packages at hand. */
export function importCode(...blocks) {
  const folder = scratchFolder();
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "example.mjs"), blocks.join("\n"));
  return import(join(folder, "example.mjs"));
}

/** The text of the files at or under these paths, leaving out packages and data. */
export function sourceOf(...paths) {
  return paths
    .flatMap(filesAt)
    .map((file) => readFileSync(file, "utf8"))
    .join("\n");
}

export function filesAt(path) {
  if (/node_modules|generated|releases/.test(path)) return [];
  if (/\w\.\w+$/.test(path)) return [path];
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesAt(join(path, entry.name)) : join(path, entry.name),
  );
}

/** The settings that the service reads, by the schemas in src/config/, and that its commands read. */
export const SETTINGS = sourceOf("src/config", "src/cli/service-client.ts").match(
  /(?<=^ +|\{ )[A-Z][A-Z\d_]+(?=: )|(?<=environment\.)[A-Z]\w+/gm,
);

const OTHER_TESTS = filesAt("test").filter((file) => !file.startsWith("test/docs/"));

/** Every name that the service, its scripts, its benchmark and its other tests use. */
export const SOURCE_WORDS = new Set(
  sourceOf("src", "scripts", "bench", "package.json", ...OTHER_TESTS).match(/\w+/g),
);
