import { setFlagsFromString } from "node:v8";

const FLAGS = {
  serve: [
    // On a large machine V8 lets garbage grow to four times the live heap before it collects.
    "--heap-growing-percent=75",
    // Or one large batch makes V8 allocate later requests' objects as old, for major collections to clear.
    "--no-allocation-site-pretenuring",
  ],
  // Only two pages are alive, but on a large machine V8 would let their garbage pass 100 MB.
  export: ["--heap-growing-percent=50", "--semi-space-growth-factor=1"],
};

/** Sets a command's flags, except those that `node` was given. NODE_OPTIONS allows none of them. */
export function setV8Flags(command: keyof typeof FLAGS): void {
  const given = new Set(process.execArgv.map(nameOf));
  for (const flag of FLAGS[command]) if (!given.has(nameOf(flag))) setFlagsFromString(flag);
}

function nameOf(flag: string): string {
  return flag.replaceAll("_", "-").replace(/^--?(no-?)?|=.*/g, "");
}
