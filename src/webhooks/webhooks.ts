import type { Logger } from "pino";
import { type Running, runInBackground } from "../base/loops.js";
import type { WebhookOptions } from "../config/file/webhooks.js";
import { toFilter } from "../domain/filter.js";
import { MAX_WAIT_MS } from "../overload/resources.js";
import { Lane } from "../store/connection/lanes.js";
import type { Store } from "../store/store.js";
import { registerWebhooks } from "../store/webhook-state/lease.js";
import { readWebhookProgress, type WebhookProgress } from "../store/webhook-state/read-status.js";
import { Sender, TIMES } from "./sender.js";

/** The outgoing webhooks of the config file. */
export class Webhooks {
  readonly senders: Sender[];
  private readonly names: string[];

  constructor(
    webhooks: WebhookOptions[],
    private readonly store: Pick<Store, "queries" | "background">,
    log: Logger,
  ) {
    // They all share one background connection, which leaves the other to the live feed.
    const lane = new Lane(store.background, 1, MAX_WAIT_MS);
    this.names = webhooks.map(({ name }) => name);
    this.senders = webhooks.map(({ filter, times, ...target }) => {
      const webhook = { ...target, filter: toFilter(filter) };
      return new Sender(
        webhook,
        lane,
        { ...TIMES, ...times },
        log.child({ webhook: webhook.name }),
      );
    });
  }

  /** Call it before any event is taken, so that a new webhook misses none. */
  async register(): Promise<void> {
    if (this.names.length > 0) await registerWebhooks(this.store.background, this.names);
  }

  start(): Running[] {
    return this.senders.map((sender) => runInBackground((signal) => sender.run(signal)));
  }

  /** Over all replicas. */
  async progress(): Promise<WebhookProgress[]> {
    return this.names.length > 0 ? readWebhookProgress(this.store.queries, this.names) : [];
  }
}
