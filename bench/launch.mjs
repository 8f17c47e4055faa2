// Plain JavaScript, so that a Node that cannot run the rest can still say why.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

if (!process.features.typescript) {
  console.error(`The benchmark needs Node 22.18 or later, and this is ${process.version}.`);
  process.exit(1);
}

function npm(command, folder) {
  // Standard output is kept for the report.
  const options = { cwd: new URL(folder, import.meta.url), shell: true, stdio: ["ignore", 2, 2] };
  if (spawnSync(`npm ${command}`, options).status !== 0) process.exit(1);
}

function modifiedAt(path) {
  return statSync(new URL(path, import.meta.url), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

if (modifiedAt("node_modules/.package-lock.json") < modifiedAt("package-lock.json")) npm("ci", ".");
npm("run --silent build", "..");
await import("./main.ts");
