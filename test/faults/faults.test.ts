import { expect, test } from "vitest";
import { sql } from "../support/databases.js";
import { range } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { RISING } from "./batches.js";
import { describeState, mishaps, startReplica } from "./cluster.js";
import { drawBurst, FAULTS, MORE_FAULTS } from "./faults.js";
import { seededRandom } from "./random.js";
import { describeOwnPostgres, startPostgres } from "./servers.js";
import { Workload } from "./workload.js";

// A seed fixes the events, the order of the faults and their victims. Timing is the machine's.
const { FAULT_ROUNDS, FAULT_SEED, FAULT_SECONDS } = process.env;
const SECONDS = Number(FAULT_SECONDS || 0);
const TIMEOUT_MS = (600 + SECONDS) * 1000;
const SEEDS = range(Number(FAULT_ROUNDS || 1), Number(FAULT_SEED || 1));
if (SEEDS.length === 0 || ![...SEEDS, SECONDS].every(Number.isInteger)) {
  throw new Error(
    "FAULT_SEED and FAULT_SECONDS must be whole numbers, and FAULT_ROUNDS one above zero.",
  );
}

/** Each replica has a role and a proxy of its own, so that a fault can single it out. */
async function startBehindProxy(postgres, name, settings) {
  await sql(postgres.url(), `CREATE ROLE ${name} LOGIN SUPERUSER`);
  const proxy = await startProxy(postgres.url("postgres", name));
  const replica = await startReplica(name, { ...settings, DATABASE_URL: proxy.url });
  return Object.assign(replica, { proxy });
}

/** Each of CI's faults once. With FAULT_SECONDS, every kind again and again, among many bursts. */
function* planFaults(random) {
  const alone = (kinds) =>
    Object.entries(kinds).map(([name, inject]) => ({ names: [name], inject }));
  if (SECONDS === 0) return yield* random.shuffle(alone(FAULTS));
  const end = performance.now() + SECONDS * 1000;
  for (;;) {
    const bursts = range(100).map(() => drawBurst(random));
    for (const step of random.shuffle([...alone({ ...FAULTS, ...MORE_FAULTS }), ...bursts])) {
      if (performance.now() > end) return;
      yield step;
    }
  }
}

describeOwnPostgres("three replicas under faults", () => {
  test.for(SEEDS)("the guarantees hold (FAULT_SEED=%i)", { timeout: TIMEOUT_MS }, async (seed) => {
    const random = seededRandom(seed, "faults");
    const postgres = await startPostgres();
    const workload = await Workload.prepare(seed);
    const replicas = await Promise.all(
      range(3).map((n) => startBehindProxy(postgres, `replica_${n}`, workload.settings)),
    );
    await workload.start(replicas);
    await workload.progress();

    const injected = [];
    // A failover replaces its server.
    const scene = { postgres, workload, random };
    for (const { names, inject } of planFaults(random)) {
      const [victim, ...others] = random.shuffle(replicas);
      if (injected.push(...names) < 10) workload.addSnapshotSubscriber();
      try {
        await inject(Object.assign(scene, { victim, others }));
        await workload.progress();
      } catch (cause) {
        const clues = [
          ...mishaps(replicas),
          ...workload.recorder.surprises.slice(0, 5),
          ...(await describeState(scene.postgres, replicas)),
        ];
        throw new Error([`Stuck at "${names.join(", ")}" on ${victim.name}`, ...clues].join("\n"), {
          cause,
        });
      }
    }

    expect.soft(mishaps(replicas)).toEqual([]);
    const history = await workload.verify();
    const { writes, reads, subscribers, log, deadLetters, stockReads, receivers } = history;

    // A history that lacked any of these would pass too easily.
    const statuses = tally(writes.map(({ status }) => status));
    const outcomes = tally(writes.flatMap(({ outcomes }) => outcomes ?? []));
    expect(Object.keys(statuses)).toEqual(["failed", "succeeded", "unknown"]);
    expect(Object.keys(outcomes)).toEqual(["ACCEPTED", "DUPLICATE", "INVALID", "STALE"]);
    const logged = new Set(log.map(({ eventId }) => eventId));
    const committed = ({ events }) => events.some(({ eventId }) => logged.has(eventId));
    expect(writes.filter(({ status }) => status === "unknown").some(committed)).toBe(true);
    expect(reads.some(({ status }) => status === "succeeded")).toBe(true);
    expect(subscribers.some(({ servedBy }) => servedBy.size === replicas.length)).toBe(true);
    const retirements = log.filter(({ retired }) => retired).length;
    expect(retirements).toBeGreaterThan(0);
    expect(stockReads.length).toBeGreaterThan(replicas.length);
    for (const { name, answers } of [...history.shoppers, ...history.copies]) {
      const rises = answers.filter(({ productId }) => productId === RISING);
      expect(new Set(rises.map(({ quantity }) => quantity)).size, name).toBeGreaterThan(2);
    }
    const levels = history.copies.flatMap(({ answers }) => answers.map(({ level }) => level));
    expect(levels).toEqual(expect.arrayContaining(["IN_STOCK", "LOW_STOCK", "OUT_OF_STOCK"]));
    const sizes = {
      stockReads: stockReads.length,
      messages: receivers.flatMap(({ messages }) => messages).length,
      reads: reads.length,
      changes: log.length,
      retirements,
      deadLetters: deadLetters.length,
    };
    const faults = tally(injected);
    console.log(JSON.stringify({ seed, ...statuses, ...outcomes, ...sizes, faults }));
  });
});

function tally(values) {
  const counts = {};
  for (const value of values.toSorted()) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}
