// Generates the Prisma client, compiles the service, and bundles its web pages into dist/.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { buildPages } from "./build-pages.mjs";

function run(script, args, env = {}) {
  execFileSync(process.execPath, [`node_modules/${script}`, ...args], {
    // npm pack --json must find only its own output on stdout.
    stdio: ["ignore", process.stderr, process.stderr],
    env: { ...process.env, ...env },
  });
}

// Prisma downloads a schema engine unless it is given one. `generate` never runs it.
run("prisma/build/index.js", ["generate", "--no-hints"], {
  PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
  CHECKPOINT_DISABLE: "1",
});
rmSync("dist", { recursive: true, force: true });
run("typescript/bin/tsc", []);
chmodSync("dist/cli/main.js", 0o755);
await buildPages();
