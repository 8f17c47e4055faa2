import { setTimeout as sleep } from "node:timers/promises";
import { productId, range } from "../../data/catalogue.ts";
import { eventJson } from "../../data/events.ts";
import { Ledger } from "../../data/ledger.ts";
import { outcomeOf } from "../../load/refusals.ts";
import { checkReport, EVENTS_A_BODY } from "../../load/webhooks.ts";
import type { Result } from "../../report.ts";
import { alternate, type Entrant } from "../../rounds.ts";
import { type Run, sized } from "../../run.ts";
import { startFreshstock } from "../../servers/freshstock.ts";
import { createDatabase } from "../../servers/postgres.ts";
import { counted } from "./stress.ts";

const RETRY_MS = 1_000;

/** Senders as people write them: with `fetch`, and a body of new records built for each attempt. */
export async function fetchSenders(run: Run): Promise<Result[]> {
  const { port } = await startFreshstock(run, await createDatabase(run), new Ledger());
  const [before, after] = eventJson(0, 0).split(JSON.stringify(productId(0)));
  let next = 0;
  const post = async (): Promise<void> => {
    const events = range(EVENTS_A_BODY).map(() => `${before}"P${next++}"${after}`);
    const options = { method: "POST", body: `[${events}]` };
    const response = await fetch(`http://127.0.0.1:${port}/events`, options);
    checkReport({ status: response.status, body: await response.text() }, EVENTS_A_BODY);
  };

  const enter = (count: number): Entrant => ({
    name: counted(count, "sender"),
    async measure(seconds) {
      const [startedAt, usedBefore] = [performance.now(), process.cpuUsage()];
      let [acknowledged, refused, lastAt] = [0, 0, startedAt + seconds * 1000];
      const send = async (): Promise<void> => {
        while (performance.now() < startedAt + seconds * 1000) {
          if ((await outcomeOf(post)) === "refused") {
            refused++;
            await sleep(RETRY_MS);
          } else {
            acknowledged += EVENTS_A_BODY;
            lastAt = Math.max(lastAt, performance.now());
          }
        }
      };
      await Promise.all(range(count).map(send));
      const { user, system } = process.cpuUsage(usedBefore);
      const cores = (user + system) / 1000 / (lastAt - startedAt);
      console.error(`${refused} refused, and the senders took ${cores.toFixed(2)} of a core`);
      return acknowledged / ((lastAt - startedAt) / 1000);
    },
  });
  const many = sized(run, 200);
  const [{ samples }, against] = await alternate(run, [enter(many), enter(4)]);
  const label = `${counted(many, "sender")} that use fetch, acknowledged events/s`;
  return [{ label, samples, against, minRatio: 0.8 }];
}
