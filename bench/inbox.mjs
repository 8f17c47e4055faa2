// Measures the inbox of a built service: node bench/inbox.mjs [files] [path to main.js]
// It uses the embedded database, or the empty one at DATABASE_URL.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const [files = "20000", main = "dist/cli/main.js"] = process.argv.slice(2);
const IDLE_MS = 20_000;

/** Runs inside the service. The delay monitor uses the processor, so it has a turn of its own. */
const PROBE = `
  import { monitorEventLoopDelay } from "node:perf_hooks";
  import { setTimeout } from "node:timers/promises";
  process.on("message", async (ms) => {
    const before = process.cpuUsage();
    await setTimeout(ms);
    const { user, system } = process.cpuUsage(before);
    const delay = monitorEventLoopDelay({ resolution: 5 });
    delay.enable();
    await setTimeout(ms);
    delay.disable();
    process.send({ percentOfCore: (user + system) / ms / 10, maxDelayMs: delay.max / 1e6 });
  });`;

const folder = mkdtempSync(join(tmpdir(), "freshstock-inbox-"));
const inbox = join(folder, "inbox");
const [example] = readFileSync("examples/late-event.ndjson", "utf8").split("\n");
function writeEvent(path, productId) {
  const event = JSON.parse(example);
  writeFileSync(path, `${JSON.stringify({ ...event, data: { ...event.data, productId } })}\n`);
}

mkdirSync(join(folder, "backlog"));
for (let n = 0; n < Number(files); n++) writeEvent(join(folder, "backlog", `${n}.json`), `P${n}`);
const service = fork(resolve(main), ["serve"], {
  cwd: folder,
  env: { PORT: "0", DATA_DIR: folder, DATABASE_URL: process.env.DATABASE_URL },
  execArgv: ["--import", `data:text/javascript,${encodeURIComponent(PROBE)}`],
  stdio: ["ignore", "pipe", "inherit", "ipc"],
});
const log = createInterface(service.stdout)[Symbol.asyncIterator]();

async function secondsUntilLogged(pattern, times) {
  const started = performance.now();
  for (let seen = 0; seen < times; ) {
    const { done, value } = await log.next();
    if (done) throw new Error("The service stopped.");
    if (pattern.test(value)) seen++;
  }
  return (performance.now() - started) / 1000;
}

try {
  const INGESTED = /accepted\W+1\b/;
  await secondsUntilLogged(/is ready/, 1);
  renameSync(join(folder, "backlog"), join(inbox, "backlog"));
  console.log({ filesPerSecond: files / (await secondsUntilLogged(INGESTED, Number(files))) });

  // Past the embedded database's vacuum, which follows a large write within a minute.
  await setTimeout(65_000);
  service.send(IDLE_MS);
  console.log((await once(service, "message"))[0]);

  for (const name of ["new-1.json", "new-2.json", "0.json"]) {
    writeEvent(join(inbox, "backlog", name), name);
    console.log({ name, secondsToIngest: await secondsUntilLogged(INGESTED, 1) });
  }
} finally {
  service.kill("SIGKILL");
  await once(service, "close");
  rmSync(folder, { recursive: true });
}
