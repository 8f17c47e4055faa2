import { range } from "../../data/catalogue.ts";
import { eventsWithAttributes } from "../../data/large-records.ts";
import { Ledger } from "../../data/ledger.ts";
import { buildWebhook, HEALTH_REQUEST, onConnections } from "../../load/connection.ts";
import { type Outcome, outcomeOf, requireAnAnswer } from "../../load/refusals.ts";
import { checkReport, EVENTS_A_BODY, Outbox, sendWebhooks } from "../../load/webhooks.ts";
import { formatNumber, percentile, type Result } from "../../report.ts";
import { alternate, type Entrant } from "../../rounds.ts";
import { type Run, sized } from "../../run.ts";
import { buildDatabase } from "../../servers/build-database.ts";
import { startSeeded } from "../../servers/freshstock.ts";
import { createDatabase } from "../../servers/postgres.ts";
import { checkStored, seed } from "../../servers/server.ts";
import { alsoTenfold, counted, stress } from "./stress.ts";

const FEW_SENDERS = 4;
const MANY_SENDERS = 200;
/** Of 60 KB each, so 15 MB. */
const EVENTS_A_LARGE_BODY = 250;

export async function throughput(run: Run): Promise<Result[]> {
  const server = await startSeeded(run);
  const enter = (count: number, refusalP99s: number[] = []): Entrant => ({
    name: counted(count, "sender"),
    async measure(seconds) {
      const outbox = new Outbox(server.ledger, count, seconds);
      const { rate, refusalTimes } = await sendWebhooks(server, outbox, count, seconds);
      refusalP99s.push(percentile(refusalTimes, 0.99));
      await checkStored(server);
      return rate;
    },
  });
  const [many, p99s] = [sized(run, MANY_SENDERS), [] as number[]];
  const [{ samples }, against] = await alternate(run, [enter(many, p99s), enter(FEW_SENDERS)]);
  // Leaves out the warm-up, and any round in which nothing was refused.
  const refusals = p99s.slice(-run.options.rounds).filter(Number.isFinite);
  const label = describeSenders(many);
  return [
    { label: `${label}, acknowledged events/s`, samples, against, minRatio: 0.8 },
    { label: `${label}, p99 of a refusal in ms`, samples: refusals, under: 250 },
  ];
}

export async function senders(run: Run): Promise<Result[]> {
  const [databaseUrl, ledger] = [await buildDatabase(run, seed), new Ledger()];
  const { seconds } = run.options;
  return alsoTenfold(sized(run, MANY_SENDERS), (count) => {
    const outbox = new Outbox(ledger, count, seconds);
    return stress(run, {
      label: describeSenders(count),
      databaseUrl,
      ledger,
      async load(server) {
        const { outcomes } = await sendWebhooks(server, outbox, count, seconds);
        await checkStored(server);
        return requireAnAnswer(outcomes);
      },
    });
  });
}

export function bodies(run: Run): Promise<Result[]> {
  const request = buildWebhook(eventsWithAttributes(EVENTS_A_LARGE_BODY));
  return alsoTenfold(sized(run, 100), async (count) =>
    stress(run, {
      label: `${counted(count, "webhook")} of ${Math.round(request.length / 1e6)} MB at once`,
      databaseUrl: await createDatabase(run),
      async load({ port }) {
        const outcomes = await onConnections(port, count, async (connection) => {
          const reply = await connection.exchange(request);
          // This follows the rest of the body, so it fails where a refusal broke the pipe.
          await connection.send(HEALTH_REQUEST);
          return outcomeOf(async () => checkReport(reply, EVENTS_A_LARGE_BODY));
        });
        return requireAnAnswer(outcomes);
      },
    }),
  );
}

/** Shows what a request leaves behind, which a burst that is mostly refused does not. */
export async function succession(run: Run): Promise<Result[]> {
  const count = sized(run, 40);
  return stress(run, {
    label: `${counted(count, "webhook")} of 15 MB, one after another`,
    databaseUrl: await createDatabase(run),
    load: ({ port }) =>
      onConnections(port, 1, async (connection): Promise<Outcome> => {
        for (const version of range(count)) {
          const request = buildWebhook(eventsWithAttributes(EVENTS_A_LARGE_BODY, version));
          checkReport(await connection.exchange(request), EVENTS_A_LARGE_BODY);
        }
        return "answered";
      }),
  });
}

function describeSenders(count: number): string {
  return `${counted(count, "sender")} of ${formatNumber(EVENTS_A_BODY)}-event webhooks`;
}
