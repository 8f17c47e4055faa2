import { basename, join } from "node:path";
import { describeConditions } from "./conditions.ts";
import { readOptions, USAGE } from "./options.ts";
import { formatResults, type Result } from "./report.ts";
import { Cleanup, type Run } from "./run.ts";
import { openPostgres } from "./servers/postgres.ts";
import { batch, fanOut, oneEvent, oneProduct, oneRecord, page } from "./workloads/against-peer.ts";
import { clock } from "./workloads/clock.ts";
import { embedded } from "./workloads/embedded.ts";
import { exportRecords } from "./workloads/export.ts";
import { file, largeFile } from "./workloads/files.ts";
import { history, scale } from "./workloads/large-tables.ts";
import { fetchSenders } from "./workloads/overload/fetch-senders.ts";
import { filters, scans, snapshots } from "./workloads/overload/filters.ts";
import { aliases, pages } from "./workloads/overload/reads.ts";
import { backlogs, reconnect } from "./workloads/overload/sockets.ts";
import { bodies, senders, succession, throughput } from "./workloads/overload/writes.ts";
import { soak } from "./workloads/soak.ts";
import { heavyVisitor } from "./workloads/storefront/heavy-visitor.ts";
import { buildShop } from "./workloads/storefront/shop.ts";
import { webhookLatency } from "./workloads/storefront/stored-answers.ts";
import { ingestRateAlone, storefront } from "./workloads/storefront/storefront.ts";
import { crowd, idleSubscribers, latency, sockets } from "./workloads/subscribers.ts";
import { tenantIngest, tenantReads } from "./workloads/tenants.ts";
import { webhook } from "./workloads/webhook.ts";

type Workload = (run: Run) => Promise<Result[]>;

const THIS_CHECKOUT = join(import.meta.dirname, "..");

const AGAINST_PEERS: Record<string, Workload> = {
  "one-record": oneRecord,
  "one-product": oneProduct,
  page,
  "one-event": oneEvent,
  batch,
  "fan-out": fanOut,
};

/** These let all the servers take turns round by round, the one of --beside among them. */
const TAKING_TURNS = new Set([...Object.values(AGAINST_PEERS), storefront, ingestRateAlone]);
const USUAL: Record<string, Workload> = {
  ...AGAINST_PEERS,
  file,
  latency,
  sockets,
  clock,
  "idle-subscribers": idleSubscribers,
  embedded,
  history,
  scale,
  storefront,
  "heavy-visitor": heavyVisitor,
  webhook,
  "tenants:reads": tenantReads,
  "tenants:ingest": tenantIngest,
  "overload:throughput": throughput,
  "overload:fetch": fetchSenders,
  "overload:senders": senders,
  "overload:bodies": bodies,
  "overload:succession": succession,
  "overload:backlogs": backlogs,
  "overload:reconnect": reconnect,
  "overload:aliases": aliases,
  "overload:pages": pages,
  "overload:filters": filters,
};
const ONLY_WHEN_NAMED: Record<string, Workload> = {
  "large-file": largeFile,
  export: exportRecords,
  soak,
  crowd,
  "storefront:ingest": ingestRateAlone,
  "storefront:webhook": async (run) => webhookLatency(run, await buildShop(run)),
  "overload:filters:snapshots": snapshots,
  "overload:filters:scans": scans,
};
const ALL = new Map(Object.entries({ ...USUAL, ...ONLY_WHEN_NAMED }));
const CHOICES = `Workloads: ${Object.keys(USUAL).join(", ")}. The word before a colon names the whole group.
These run only when named: ${Object.keys(ONLY_WHEN_NAMED).join(", ")}.`;

async function main(cleanup: Cleanup): Promise<void> {
  const options = readOptions(process.argv.slice(2));
  if (options.help) return console.log(`${USAGE}\n\n${CHOICES}`);
  const names = options.workloads.length > 0 ? options.workloads : Object.keys(USUAL);
  const chosen = names.flatMap(expandGroup).map((name) => {
    const workload = ALL.get(name);
    if (!workload) throw new Error(`There is no workload ${name}. ${CHOICES}`);
    return { name, workload };
  });

  const postgresUrl = await openPostgres(cleanup);
  const conditions = await describeConditions(options, postgresUrl);
  const results: Result[] = [];
  const failures: string[] = [];
  for (const { name, workload } of chosen) {
    const run = { name, options, checkout: THIS_CHECKOUT, postgresUrl, cleanup: cleanup.nested() };
    const startedAt = Date.now();
    try {
      const { beside } = options;
      const own = await workload(run);
      await run.cleanup.run();
      if (!beside || TAKING_TURNS.has(workload)) results.push(...own);
      else results.push(...pair(own, await workload({ ...run, checkout: beside }), beside));
    } catch (error) {
      if (interrupted) break;
      console.error(error);
      failures.push(`\n**${name} does not count.** ${messageOf(error)}\n`);
      process.exitCode = 1;
    } finally {
      await run.cleanup.run();
    }
    if (interrupted) break;
    console.error(`${name} took ${Math.round((Date.now() - startedAt) / 1000)} s`);
  }
  console.log(`${conditions}\n${formatResults(results)}${failures.join("")}`);
}

/** Each result, and then the same against the other checkout's. */
function pair(own: Result[], others: Result[], checkout: string): Result[] {
  return own.flatMap((result, index) => {
    const against = { name: basename(checkout), samples: others[index]?.samples ?? [] };
    return [result, { label: result.label, samples: result.samples, against }];
  });
}

function expandGroup(name: string): string[] {
  const members = Object.keys(USUAL).filter((member) => member.startsWith(`${name}:`));
  return members.length > 0 ? members : [name];
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const cleanup = new Cleanup();
let interrupted = false;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    interrupted = true;
    process.exitCode = 1;
    void cleanup.run();
  });
}
try {
  await main(cleanup);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
await cleanup.run();
