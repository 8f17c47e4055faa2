import type { Logger } from "pino";
import { LONGEST_WAIT_MS } from "../capacity/capacity.js";
import { readChangeFilter } from "../graphql/arguments.js";
import { type Running, runInBackground } from "../loops.js";
import type { WebhookOptions } from "../settings/config/webhooks.js";
import { Lane } from "../store/connection/lanes.js";
import type { Store } from "../store/store.js";
import { registerWebhooks } from "../store/webhooks/lease.js";
import { readWebhookProgress, type WebhookProgress } from "../store/webhooks/read-status.js";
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
    const lane = new Lane(store.background, 1, LONGEST_WAIT_MS);
    this.names = webhooks.map(({ name }) => name);
    this.senders = webhooks.map(({ filter, times, ...target }) => {
      const webhook = { ...target, filter: readChangeFilter(filter) };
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
