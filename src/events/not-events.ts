import { type Problem, problemOf } from "../domain/problem.js";

const SIGNATURES: [RegExp, string][] = [
  [/^(\xff\xfe|\xfe\xff|\0[^\0]\0|[^\0]\0[^\0]\0)/, "UTF-16 text: save it as UTF-8"],
  [/^PK.*\0/s, "a zip archive or a spreadsheet: send JSON, or gzip of it"],
  [/\0/, "binary data: send JSON, or gzip of it"],
  [/^\W{0,3}\s*</, "XML or HTML: send JSON"],
  [/^[^{[\n]*[,;\t]/, "CSV or a similar table: send JSON"],
];

/** Names the format of input that holds no events, where its first bytes give it away. */
export function describeFormat(head: Buffer): Problem | undefined {
  const text = head.toString("latin1", 0, 512);
  const format = SIGNATURES.find(([signature]) => signature.test(text))?.[1];
  return format ? problemOf(format) : undefined;
}
