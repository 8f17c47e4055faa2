// `freshstock serve`, with the fixed times of sources and webhooks replaced by the first argument.
import { startApp } from "../../dist/app.js";
import { createLog } from "../../dist/base/log.js";
import { stopRequested } from "../../dist/cli/signals.js";
import { readSettings } from "../../dist/config/settings.js";

const settings = readSettings(process.env);
for (const part of [settings.s3, settings.kafka, ...settings.config.webhooks]) {
  if (part) part.times = JSON.parse(process.argv[2]);
}
const stopping = stopRequested();
const app = await startApp(settings, createLog(settings.log));
console.log(`ready at ${app.url}/graphql`);
await stopping;
await app.stop();
