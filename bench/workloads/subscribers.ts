import { execFileSync } from "node:child_process";
import { PRODUCTS, productId, range } from "../data/catalogue.ts";
import { Audience } from "../load/audience.ts";
import { broadcaster, pushTimer } from "../load/pushes.ts";
import { BATCH, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate } from "../rounds.ts";
import { type Run, sized } from "../run.ts";
import { startFreshstock, startSeeded } from "../servers/freshstock.ts";

const EVENTS_A_SECOND = 1_000;
const CROWD = 50_000;
const OTHER_FILES = 500;
/** "No measurable cost": rounds of the same work differ by about a tenth. */
const WITHIN_NOISE = 0.9;

export async function latency(run: Run): Promise<Result[]> {
  const server = await startSeeded(run);
  const replica = await startFreshstock(run, server.databaseUrl, server.ledger);
  const products = range(sized(run, PRODUCTS)).map(productId);
  const audience = await Audience.gather(replica, products, run.cleanup);
  const timer = pushTimer(server, audience, EVENTS_A_SECOND);
  // At this easy pace, the usual warm-up is too short for either replica's code to be compiled.
  await timer.measure(run.options.seconds * 3);
  const [{ samples }] = await alternate(run, [timer]);
  const load = `${formatNumber(EVENTS_A_SECOND)} events/s, ${formatNumber(products.length)} subscribers`;
  return [{ label: `Mutation to push on another replica, ${load}, p99 in ms`, samples, under: 30 }];
}

export async function sockets(run: Run): Promise<Result[]> {
  const { label, peak } = await holdSockets(run, sized(run, 10_000));
  return [{ label, samples: [peak], under: 500 }];
}

/** Where `ulimit -n` allows fewer than the whole crowd, what they add is scaled up. */
export async function crowd(run: Run): Promise<Result[]> {
  const files = Number(execFileSync("sh", ["-c", "ulimit -n"])) || Number.POSITIVE_INFINITY;
  const count = Math.min(sized(run, CROWD), files - OTHER_FILES);
  const { label, before, peak } = await holdSockets(run, count);
  if (count === CROWD) return [{ label, samples: [peak], under: 2_000 }];
  const projected = before + ((peak - before) * CROWD) / count;
  return [
    { label, samples: [peak] },
    { label: `The same, projected to ${formatNumber(CROWD)}`, samples: [projected], under: 2_000 },
  ];
}

/** The sockets have a replica of their own, so that the peak is not that of seeding. */
async function holdSockets(
  run: Run,
  count: number,
): Promise<{ label: string; before: number; peak: number }> {
  const server = await startSeeded(run);
  const settings = { MAX_SOCKETS: String(CROWD) };
  const replica = await startFreshstock(run, server.databaseUrl, server.ledger, settings);
  const before = await replica.process.megabytes();
  const products = range(count).map((socket) => productId(socket % PRODUCTS));
  const audience = await Audience.gather(replica, products, run.cleanup);
  await broadcaster(server, audience).measure(run.options.seconds);
  const label = `${formatNumber(count)} subscribed sockets that get pushes, peak RSS in MB`;
  return { label, before, peak: await replica.process.peakMegabytes() };
}

export async function idleSubscribers(run: Run): Promise<Result[]> {
  const [watched, unwatched] = [await startSeeded(run), await startSeeded(run)];
  const products = range(sized(run, 10_000)).map((socket) => `UNSOLD-${socket}`);
  const audience = await Audience.gather(watched, products, run.cleanup);
  const [{ samples }, against] = await alternate(run, [
    { ...writer(watched, BATCH), name: "With subscribers" },
    { ...writer(unwatched, BATCH), name: "No subscribers" },
  ]);
  await audience.checkDelivered();
  const label = `${formatNumber(products.length)} subscribers that match nothing. ${BATCH.label}`;
  return [{ label, samples, against, minRatio: WITHIN_NOISE }];
}
