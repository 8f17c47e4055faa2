import { defineConfig } from "vitest/config";
import all from "./vitest.config.js";

/** The rules, the parsers, and one pass through each route on the embedded database. */
export default defineConfig({
  ...all,
  test: {
    ...all.test,
    env: { TEST_DATABASE_URL: "" },
    include: [
      "test/domain/freshness.test.ts",
      "test/events/{parse-event,file-reader}.test.ts",
      "test/config/{settings,config-file,stores-file}.test.ts",
      "test/store/storage-formats.test.ts",
      "test/ingest/ingest.test.ts",
      "test/server/{http,events}.test.ts",
    ],
  },
});
