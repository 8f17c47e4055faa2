import { link, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Ledger } from "../data/ledger.ts";
import { secondsSince } from "../load/connection.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, scratchFolder, sized } from "../run.ts";
import { measureBareUpsert } from "../servers/bare-upsert.ts";
import { startSeeded } from "../servers/freshstock.ts";
import { checkStored } from "../servers/server.ts";

const MAX_MEGABYTES = 400;
const LINES_A_WRITE = 1_000;

export async function file(run: Run): Promise<Result[]> {
  const events = sized(run, 1_000_000);
  const path = await writeEvents(run, events);
  const peaks: number[] = [];
  const freshstock = afresh(run, "Freshstock", async (round) => {
    const { rate, peak } = await ingestFile(round, path, events);
    peaks.push(peak);
    return rate;
  });
  const bare = afresh(run, "Bare upsert", (round) => measureBareUpsert(round, events));
  const entrants = run.options.alone ? [freshstock] : [freshstock, bare];
  // Seeding each round's new database is the warm-up.
  const [{ samples }, against] = await alternate(run, entrants, { warmUp: false });
  const what = `${formatNumber(events)} events from a file`;
  return [
    { label: `${what}, events/s`, samples, against, minRatio: 0.45 },
    { label: `${what}, peak RSS in MB`, samples: peaks, under: MAX_MEGABYTES },
  ];
}

export async function largeFile(run: Run): Promise<Result[]> {
  const events = sized(run, 2_200_000);
  const path = await writeEvents(run, events);
  const { peak } = await ingestFile(run, path, events);
  const label = `A file of ${formatNumber((await stat(path)).size / 1e6)} MB, peak RSS in MB`;
  return [{ label, samples: [peak], under: MAX_MEGABYTES }];
}

/** An entrant whose every round has its own database, since a second pass would be all duplicates. */
function afresh(run: Run, name: string, round: (run: Run) => Promise<number>): Entrant {
  const measure = (): Promise<number> => {
    const cleanup = run.cleanup.nested();
    return round({ ...run, cleanup }).finally(() => cleanup.run());
  };
  return { name, measure };
}

async function writeEvents(run: Run, events: number): Promise<string> {
  const path = join(await scratchFolder(run.cleanup), "events.ndjson");
  const ledger = new Ledger();
  function* lines(): Generator<string> {
    for (let written = 0; written < events; written += LINES_A_WRITE) {
      yield `${ledger.eventsJson(ledger.next + written, LINES_A_WRITE).join("\n")}\n`;
    }
  }
  // Flushed now, so that its writing does not compete with the commits.
  await writeFile(path, lines(), { flush: true });
  return path;
}

/** The time includes the wait for the inbox's next poll. */
async function ingestFile(
  run: Run,
  path: string,
  events: number,
): Promise<{ rate: number; peak: number }> {
  const server = await startSeeded(run);
  server.ledger.take(events);
  const startedAt = performance.now();
  await link(path, join(server.inbox, "events.ndjson"));
  const [line] = await server.process.logged(/^.*"Ingested a file".*\n/m, 1_800);
  const rate = events / secondsSince(startedAt);
  const peak = await server.process.peakMegabytes();
  const { accepted, stale } = JSON.parse(line);
  if (accepted + stale !== events) throw new Error(`Expected ${events} valid events: ${line}`);
  await checkStored(server);
  return { rate, peak };
}
