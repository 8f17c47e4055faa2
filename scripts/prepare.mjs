// Builds after an install from source. A global install from a git URL runs this without the
// development dependencies, so it fetches them first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/@graphql-yoga/render-graphiql")) {
  execSync("npm ci --include=dev --ignore-scripts --global=false --no-audit --no-fund", {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
await import("./build.mjs");
