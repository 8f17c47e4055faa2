import { literalPattern, type Sql, sql } from "./sql.js";

/** The Latin, Greek and Cyrillic blocks. */
const LETTER_BLOCKS = [
  [0x41, 0x24f],
  [0x370, 0x52f],
  [0x1e00, 0x1fff],
] as const;

let variants: Map<string, string[]> | undefined;

/** Whether `id` holds every word, in any letter case and with any accents. */
export function holdsWords(id: Sql, words: string[]): Sql {
  return sql`${id} ~ ALL(${words.map(inAnySpelling)}::text[])`;
}

/**
 * A pattern that lists each letter's variants. Ids are in a collation that knows only ASCII's cases,
 * the unaccent extension may be missing, and a bracket would split letters in a SQL_ASCII database.
 */
function inAnySpelling(word: string): string {
  variants ??= groupLetters();
  return Array.from(word, (character) => {
    const upper = character.toUpperCase();
    const cases = [character, character.toLowerCase(), upper, upper.toLowerCase()];
    const spellings = new Set([...cases, ...(variants?.get(character) ?? [])]);
    return spellings.size > 1
      ? `(?:${[...spellings].map(literalPattern).join("|")})`
      : literalPattern(character);
  }).join("");
}

/** By collation and not by decomposition, which would miss such letters as ø and ł. */
function groupLetters(): Map<string, string[]> {
  const { compare } = new Intl.Collator("en", { sensitivity: "base" });
  const letters = LETTER_BLOCKS.flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, index) => String.fromCodePoint(first + index)),
  ).filter((letter) => /\p{L}/u.test(letter));

  const groups = new Map<string, string[]>();
  let group: string[] = [];
  for (const letter of letters.sort(compare)) {
    if (compare(letter, group[0] ?? "") !== 0) group = [];
    group.push(letter);
    groups.set(letter, group);
  }
  return groups;
}
