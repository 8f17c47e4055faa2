import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // graphql ships two builds, and its classes must be the ones that Apollo loads.
  resolve: {
    alias: [{ find: /^graphql$/, replacement: createRequire(import.meta.url).resolve("graphql") }],
  },
  test: {
    include: ["test/**/*.test.ts"],
    // One more than there are cores, since much of the time goes on waiting for servers.
    maxWorkers: availableParallelism() + 1,
    // A worker imports the service, and compiles PGlite, once for all of its files.
    isolate: false,
    setupFiles: "test/support/file-setup.ts",
    globalSetup: "test/support/global-setup.ts",
    // Generous: they catch a hang, and measure nothing.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
  },
});
