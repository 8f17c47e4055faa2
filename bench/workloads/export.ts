import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Ledger } from "../data/ledger.ts";
import { secondsSince } from "../load/connection.ts";
import { formatNumber, type Result } from "../report.ts";
import { type Run, scratchFolder, sized } from "../run.ts";
import { buildDatabase } from "../servers/build-database.ts";
import { startFreshstock } from "../servers/freshstock.ts";
import { seed } from "../servers/server.ts";

const MAIN = join(import.meta.dirname, "../../dist/cli/main.js");
const MAX_MEGABYTES = 200;
const NEWLINE = 10;

/** Each format once: a pass over millions of records is its own average. */
export async function exportRecords(run: Run): Promise<Result[]> {
  const records = sized(run, 5_000_000);
  const url = await buildDatabase(run, seed, { records });
  const { port } = await startFreshstock(run, url, new Ledger());
  const results: Result[] = [];
  for (const [format, headerLines] of Object.entries({ ndjson: 0, csv: 1 })) {
    const { lines, seconds, peak } = await runExport(run, port, format);
    if (lines !== records + headerLines) throw new Error(`${lines} lines for ${records} records.`);
    const what = `Exporting ${formatNumber(records)} records as ${format.toUpperCase()}`;
    results.push(
      { label: `${what}, records/s`, samples: [records / seconds] },
      { label: `${what}, peak RSS in MB`, samples: [peak], under: MAX_MEGABYTES },
    );
  }
  return results;
}

async function runExport(
  { cleanup }: Run,
  port: number,
  format: string,
): Promise<{ lines: number; seconds: number; peak: number }> {
  const args = [MAIN, "export", "--url", `http://127.0.0.1:${port}`, "--format", format];
  const cwd = await scratchFolder(cleanup);
  const startedAt = performance.now();
  const child = spawn(process.execPath, args, {
    cwd,
    env: {},
    stdio: ["ignore", "pipe", "inherit"],
  });
  cleanup.add(() => child.kill());
  const closed = once(child, "close");

  let [lines, peak] = [0, NaN];
  // The peak can be read only while the process lives.
  const watch = setInterval(async () => {
    const status = await readFile(`/proc/${child.pid}/status`, "utf8").catch(() => "");
    peak = (Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024) / 1e6 || peak;
  }, 100);
  child.stdout.on("data", (chunk: Buffer) => {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) lines++;
  });
  const [code] = await closed.finally(() => clearInterval(watch));
  if (code !== 0) throw new Error(`The export exited with ${code}.`);
  return { lines, seconds: secondsSince(startedAt), peak };
}
