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
/** Both sides send as many bodies, since a long round meets vacuums that a short one escapes. */
const BODIES_A_SECOND = 20;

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

  const many = sized(run, 200);
  const enter = (count: number): Entrant => ({
    name: counted(count, "sender"),
    async measure(seconds) {
      const startedAt = performance.now();
      const bodies = many + Math.ceil(seconds * BODIES_A_SECOND);
      let left = bodies;
      const send = async (): Promise<void> => {
        while (left-- > 0) while ((await outcomeOf(post)) === "refused") await sleep(RETRY_MS);
      };
      await Promise.all(range(count).map(send));
      return (bodies * EVENTS_A_BODY) / ((performance.now() - startedAt) / 1000);
    },
  });
  const [{ samples }, against] = await alternate(run, [enter(many), enter(4)]);
  const label = `${counted(many, "sender")} that use fetch, acknowledged events/s`;
  return [{ label, samples, against, minRatio: 0.8 }];
}
