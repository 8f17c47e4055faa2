import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const proseOf = (page) => readFileSync(page, "utf8").replace(/```.*?```/gs, "");

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every relative link in the docs leads to a file, and to its heading", () => {
  const links = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links.filter(({ anchor }) => anchor)).not.toEqual([]);
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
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
