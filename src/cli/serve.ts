import { setFlagsFromString } from "node:v8";
import { startApp } from "../app.js";
import { StartupError } from "../base/errors.js";
import { createLog } from "../base/log.js";
import { isOpen } from "../config/credentials.js";
import { loadEnvironment } from "../config/environment.js";
import { readSettings } from "../config/settings.js";
import { stopRequested } from "./signals.js";

export async function serve(): Promise<void> {
  // On a large machine V8 lets garbage grow to four times the live heap before it collects.
  setFlagsFromString("--heap-growing-percent=75");
  // Or one large batch makes V8 allocate later requests' objects as old, for major collections to clear.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const settings = readSettings(loadEnvironment());
  const log = createLog(settings.log);
  // Until then a signal ends the process at once, which even a long migration survives.
  const app = await startApp(settings, log);
  const stopping = stopRequested();
  log.info(
    {
      database: settings.postgres ? "PostgreSQL" : "embedded",
      inbox: settings.inboxDir,
      access: isOpen(settings.server.access) ? "open to this machine" : "by credentials",
    },
    `Freshstock is ready at ${app.url}/graphql`,
  );

  const failure = await Promise.race([stopping, app.failed]);
  log.info("Stopping");
  await app.stop();
  if (failure) throw new StartupError(failure);
}
