import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

// V8 derives this tag from its flags.
const CHANGES_FLAGS = `
  import { cachedDataVersionTag } from "node:v8";
  import { setV8Flags } from "./dist/cli/v8-flags.js";
  const before = cachedDataVersionTag();
  setV8Flags("serve");
  console.log(JSON.stringify(cachedDataVersionTag() !== before));`;

test.each([
  [[], true],
  [["--heap-growing-percent=20"], true],
  [["--heap_growing_percent=20", "--allocation-site-pretenuring"], false],
])("V8's flags are set only where the operator gave none: %j", (flags, changes) => {
  const output = execFileSync(process.execPath, [
    ...flags,
    "--input-type=module",
    "-e",
    CHANGES_FLAGS,
  ]);
  expect(JSON.parse(output)).toBe(changes);
});
