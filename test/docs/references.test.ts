import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { filesAt, PAGES, proseOf, SETTINGS, SOURCE_WORDS, sourceOf } from "./manual.js";

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every relative link in the docs leads to a file, and to its heading", () => {
  const links = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/(?:\]\(|src=")(?!https:)([^)#"]*)#?([^)"]*)/g)].map(
      ([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      }),
    ),
  );
  expect(links.filter(({ anchor }) => anchor)).not.toEqual([]);
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  const unlisted = PAGES.slice(1).filter((page) => !proseOf("README.md").includes(`](${page})`));
  expect(unlisted).toEqual([]);
});

test("every page that the source or an example names exists, with its heading", () => {
  const source = sourceOf("src", "examples", "docker-compose.yml");
  const mentions = [...source.matchAll(/(docs\/[\w-]+\.md)#?([\w-]*)/g)];
  expect(mentions).not.toEqual([]);
  for (const [, page, anchor] of mentions) expect(["", ...anchorsOf(page)], page).toContain(anchor);
});

test("every setting is in docs/settings.md", () => {
  expect(SETTINGS).toContain("PORT");
  const page = proseOf("docs/settings.md");
  expect(SETTINGS.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

/** These belong to Node, SIP, Kubernetes, schema.org and this folder, or are for the reader to fill in. */
const OTHER_NAMES = [
  "NODE_EXTRA_CA_CERTS",
  "NODE_OPTIONS",
  "eventThreshold",
  "subPath",
  "availabilityStarts",
  "blockWith",
  "YOUR_APP_ID_URI",
];

/** What the pages' code spans name that matches `pattern`. The changelog also names what has gone. */
function named(pattern) {
  const pages = PAGES.filter((page) => page !== "CHANGELOG.md");
  const spans = pages.flatMap((page) => proseOf(page).match(/`[^`]+`/g) ?? []);
  const names = new Set(spans.flatMap((span) => span.match(pattern) ?? []));
  expect(names.size).toBeGreaterThan(0);
  return [...names];
}

test("every setting, code, metric and field that the prose names is in the source", () => {
  const names = named(/\b([A-Z][A-Z\d]+_\w+|freshstock_\w+|[a-z]+[A-Z]\w+)/g);
  expect(names.filter((name) => !SOURCE_WORDS.has(name) && !OTHER_NAMES.includes(name))).toEqual(
    [],
  );
});

test("every command, option and script that the prose names exists", () => {
  const cli = sourceOf("src/cli/main.ts", "src/cli/filter-options.ts");
  for (const command of named(/(?<=`freshstock )[a-z]+/g))
    expect(cli).toContain(`ommand("${command}"`);
  const programs = cli + sourceOf("bench/options.ts", ".ci");
  const options = named(/(?<=`|`freshstock .* )--[a-z-]+/g);
  expect(options.filter((option) => !new RegExp(`${option}[ "]`).test(programs))).toEqual([]);
  const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named(/(?<=npm run )[\w:]+/g)));
  const files = ["bench", "scripts", "test", "src"].flatMap(filesAt);
  expect(files).toEqual(
    expect.arrayContaining(named(/(?<=[` ])(bench|scripts|test|src)\/[\w/.-]+\.\w+/g)),
  );
});

test("every test that a guarantee names exists", () => {
  const citations = [
    ...proseOf("docs/guarantees.md").matchAll(/`([\w/-]+)`: ((?:"[^"]+"(?:, )?)+)/g),
  ];
  expect(citations).not.toEqual([]);
  const missing = citations.flatMap(([, file, titles]) => {
    const source = readFileSync(`test/${file}.test.ts`, "utf8");
    return JSON.parse(`[${titles}]`).filter((title) => !source.includes(title));
  });
  expect(missing).toEqual([]);
});
