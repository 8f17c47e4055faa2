import { setTimeout as sleep } from "node:timers/promises";
import { Ledger } from "../../data/ledger.ts";
import { startHealthProbe } from "../../load/health-probe.ts";
import type { Outcome } from "../../load/refusals.ts";
import { formatNumber, type Result } from "../../report.ts";
import type { Cleanup, Run } from "../../run.ts";
import { startFreshstock } from "../../servers/freshstock.ts";
import type { Server } from "../../servers/server.ts";

const MAX_MEGABYTES = 700;
const MAX_HEALTH_WAIT_MS = 1_000;
/** Well past the longest that the service lets a client wait for its turn. */
const HANG_SECONDS = 90;

export interface Stress {
  label: string;
  databaseUrl: string;
  ledger?: Ledger;
  settings?: Record<string, string>;
  /** Gives each request's outcome, and throws where one got neither data nor a typed refusal. */
  load(server: Server, cleanup: Cleanup): Promise<Outcome[]>;
}

/** Puts one load on a new process, so that the peak is neither seeding's nor an earlier load's. */
export async function stress(
  run: Run,
  { label, databaseUrl, ledger = new Ledger(), settings, load }: Stress,
): Promise<Result[]> {
  const cleanup = run.cleanup.nested();
  const server = await startFreshstock({ ...run, cleanup }, databaseUrl, ledger, settings);
  try {
    const stopProbe = await startHealthProbe(server.port, cleanup);
    const outcomes = await unlessHung(load(server, cleanup));
    const wait = await stopProbe();
    const peak = await server.process.peakMegabytes();
    const refused = outcomes.filter((outcome) => outcome === "refused").length;
    console.error(
      `${label}: ${outcomes.length - refused} answered, ${refused} refused, ${formatNumber(peak)} MB, ${formatNumber(wait)} ms`,
    );
    return [
      { label: `${label}, peak RSS in MB`, samples: [peak], under: MAX_MEGABYTES },
      { label: `${label}, longest /healthz in ms`, samples: [wait], under: MAX_HEALTH_WAIT_MS },
    ];
  } catch (cause) {
    throw new Error(`${label}: ${(cause as Error).message}`, { cause });
  } finally {
    await cleanup.run();
  }
}

/** Measures with `clients`, and then with ten times as many. */
export async function alsoTenfold(
  clients: number,
  measure: (clients: number) => Promise<Result[]>,
): Promise<Result[]> {
  return [...(await measure(clients)), ...(await measure(clients * 10))];
}

export function counted(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function unlessHung<T>(work: Promise<T>): Promise<T> {
  const hang = sleep(HANG_SECONDS * 1000, undefined, { ref: false }).then(() => {
    throw new Error(`A client had no answer after ${HANG_SECONDS} s.`);
  });
  return Promise.race([work, hang]);
}
