import { sql } from "../support/databases.js";
import { spawnServiceWithTimes } from "../support/process.js";

/** Short leases, so that a takeover falls within the run. */
export const TIMES = {
  termMs: 1_500,
  leaseMs: 2_500,
  timeoutMs: 2_000,
  standbyMs: 250,
  pollMs: 100,
  firstRetryMs: 50,
  maxRetryMs: 400,
};

/** A service process, which can be replaced by another under the same name. */
export async function startReplica(name, env) {
  const replica = {
    name,
    /** Every process that it has been. */
    lives: [],
    async start() {
      const started = performance.now();
      replica.service = await spawnServiceWithTimes(
        { ...env, DATABASE_TIMEOUT_SECONDS: "4" },
        TIMES,
      );
      replica.startMs = Math.round(performance.now() - started);
      replica.lives.push(replica.service);
    },
    signal(signal) {
      replica.service.signalledAt = performance.now();
      replica.service.run.child.kill(signal);
    },
    kill() {
      replica.service.killed = true;
      return replica.service.kill("SIGKILL");
    },
  };
  await replica.start();
  return replica;
}

/** What the replicas should never have done: end by themselves, or log an error. */
export function mishaps(replicas) {
  return replicas.flatMap(({ name, lives }) =>
    lives.flatMap(({ killed, run: { child, stdout, stderr } }) => {
      const errors = stdout.split("\n").filter((line) => /"level":"(error|fatal)"/.test(line));
      const ended = !killed && (child.exitCode ?? child.signalCode) !== null;
      return [...errors, ...(ended ? [`${name} crashed: ${stderr}`] : [])].slice(0, 5);
    }),
  );
}

/** Ends the backends of the service's connections, and returns how many. */
export async function terminateBackends(postgres, role) {
  const rows = await sql(
    postgres.url(),
    `SELECT pg_terminate_backend(pid) AS ended FROM pg_stat_activity
     WHERE usename = $1 AND application_name LIKE 'freshstock%'`,
    [role],
  );
  return rows.filter(({ ended }) => ended).length;
}

/** Who holds and waits for what, to explain a run that is stuck. */
export async function describeState(postgres, replicas) {
  const statements = [
    "SELECT now(), position FROM log_bound WHERE name = 'head'",
    "SELECT name, position, failures, last_error, lease_id, leased_until FROM webhook",
    "SELECT * FROM channel",
    `SELECT usename, state, wait_event, now() - xact_start AS age, left(query, 120) AS query
     FROM pg_stat_activity WHERE xact_start < now() - interval '1 second'`,
  ];
  const rows = await Promise.all(statements.map((one) => sql(postgres.url(), one).catch(String)));
  const logs = replicas.flatMap(({ service }) => service.run.stdout.split("\n").slice(-6));
  return [...rows.flat().map((row) => JSON.stringify(row)), ...logs];
}
