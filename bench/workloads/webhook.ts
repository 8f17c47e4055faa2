import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Ledger } from "../data/ledger.ts";
import { onConnections, secondsSince } from "../load/connection.ts";
import { Receiver } from "../load/receiver.ts";
import { BATCH, prepareMutations, writer } from "../load/writes.ts";
import { formatNumber, type Result } from "../report.ts";
import { alternate, type Entrant } from "../rounds.ts";
import { type Run, scratchFolder } from "../run.ts";
import { startFreshstock, startSeeded } from "../servers/freshstock.ts";
import { createDatabase } from "../servers/postgres.ts";
import { ask, type Server, seed } from "../servers/server.ts";

const CHANGES_A_SECOND = 5_000;
const RAISED_MESSAGE_BYTES = 100_000;

export async function webhook(run: Run): Promise<Result[]> {
  const without = { ...(await startSeeded(run)), name: "With no webhook" };
  const byDefault = await measureWebhook(run, without, {});
  const raised = await measureWebhook(run, without, { maxMessageBytes: RAISED_MESSAGE_BYTES });
  const prefix = `With maxMessageBytes at ${formatNumber(RAISED_MESSAGE_BYTES)}.`;
  return [
    ...byDefault,
    ...raised.map((result) => ({ ...result, label: `${prefix} ${result.label}` })),
  ];
}

async function measureWebhook(run: Run, without: Server, keys: object): Promise<Result[]> {
  const receiver = await Receiver.start(run.cleanup);
  const server = await startWithWebhook(run, receiver, keys);
  const catchUp = async (): Promise<void> => receiver.reach(await headPosition(server));
  await catchUp();

  const lags: number[] = [];
  const steadily: Entrant = {
    name: "At a steady rate",
    async measure(seconds) {
      const { rate, maxLagMs } = await ingestSteadily(server, receiver, seconds);
      lags.push(maxLagMs);
      return rate;
    },
  };
  const [steady] = await alternate(run, [steadily]);

  const ingest = writer(server, BATCH);
  const deliveryRates: number[] = [];
  const withWebhook: Entrant = {
    name: server.name,
    async measure(seconds) {
      const [from, startedAt] = [receiver.position, performance.now()];
      const rate = await ingest.measure(seconds);
      // Also so that its backlog takes nothing from the other entrant's round.
      await catchUp();
      deliveryRates.push((receiver.position - from) / secondsSince(startedAt));
      return rate;
    },
  };
  const [{ samples }, against] = await alternate(run, [withWebhook, writer(without, BATCH)]);

  const { rounds } = run.options;
  return [
    {
      label: "One webhook at a steady rate, changes/s",
      samples: steady.samples,
      against: { name: "Offered", samples: [CHANGES_A_SECOND] },
      minRatio: 0.95,
    },
    {
      label: `One webhook at ${formatNumber(CHANGES_A_SECOND)} changes/s, longest lag in ms`,
      samples: lags.slice(-rounds),
      under: 1_000,
    },
    { label: `With one webhook. ${BATCH.label}`, samples, against, minRatio: 0.8 },
    {
      label: "One webhook, through a round of full ingest and its catch-up, changes/s",
      samples: deliveryRates.slice(-rounds),
    },
  ];
}

async function startWithWebhook(run: Run, { url }: Receiver, keys: object): Promise<Server> {
  const CONFIG_FILE = join(await scratchFolder(run.cleanup), "config.json");
  await writeFile(
    CONFIG_FILE,
    JSON.stringify({ webhooks: { all: { url, secretEnv: "SECRET", ...keys } } }),
  );
  const settings = { CONFIG_FILE, SECRET: `whsec_${randomBytes(32).toString("base64")}` };
  const server = await startFreshstock(run, await createDatabase(run), new Ledger(), settings);
  await seed(server);
  return server;
}

/** A lag is the time from a mutation's reply until as many changes have been delivered. */
async function ingestSteadily(
  server: Server,
  receiver: Receiver,
  seconds: number,
): Promise<{ rate: number; maxLagMs: number }> {
  const total = CHANGES_A_SECOND * seconds;
  const mutations = prepareMutations(server, BATCH.events, (total / BATCH.events) * 1.2);
  const [from, startedAt] = [receiver.position, performance.now()];
  const lags: Promise<number>[] = [];
  let accepted = 0;
  await onConnections(server.port, BATCH.connections, async (connection) => {
    while (accepted < total) {
      await sleep(Math.max(0, accepted / CHANGES_A_SECOND - secondsSince(startedAt)) * 1000);
      const count = await mutations.send(connection);
      accepted += count;
      lags.push(receiver.msUntil(from + accepted));
    }
  });
  const rate = accepted / secondsSince(startedAt);
  await receiver.reach(from + accepted);
  return { rate, maxLagMs: Math.max(...(await Promise.all(lags))) };
}

async function headPosition({ port }: Server): Promise<number> {
  const { data } = JSON.parse(await ask(port, "{ changes(first: 1) { headCursor } }", "{}"));
  return Number.parseInt(data.changes.headCursor, 10);
}
