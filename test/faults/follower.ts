import { createClient } from "graphql-ws";
import WebSocket from "ws";
import { FILTER_ARGUMENTS, FILTER_VARIABLES } from "../support/client.js";
import { CHANGE_FIELDS, fromChange } from "./batches.js";

const SUBSCRIPTION = `subscription (${FILTER_VARIABLES}, $snapshot: Boolean! = false) {
  availabilityChanged(${FILTER_ARGUMENTS}, snapshot: $snapshot) { ${CHANGE_FIELDS} } }`;

/** A subscriber that outlives its connections: each one resumes from the last cursor it got. */
export class Follower {
  items = [];
  snapshot;
  /** The names of the replicas that have sent it something. */
  servedBy = new Set();

  /** Without `after`, it starts with a snapshot. */
  constructor(
    private readonly recorder,
    readonly name,
    readonly filter,
    readonly after = undefined,
  ) {
    recorder.subscribers.push(this);
  }

  /** Listens to one replica, until the connection ends or `signal` aborts. */
  async listen({ name, service }, signal) {
    const after = this.items.at(-1)?.cursor ?? this.snapshot?.cursor ?? this.after;
    const variables = { ...this.filter, after, snapshot: !after };
    const connectedAt = performance.now();
    const partial = { started: this.recorder.now(), records: [] };
    const client = createClient({
      url: service.socketUrl,
      webSocketImpl: WebSocket,
      retryAttempts: 0,
    });
    const results = client.iterate({ query: SUBSCRIPTION, variables });
    const leave = () => results.return();
    signal.addEventListener("abort", leave);
    try {
      for await (const { data, errors } of results) {
        if (errors) throw errors;
        const item = fromChange(data.availabilityChanged);
        this.servedBy.add(name);
        if (this.after || this.snapshot) this.items.push(item);
        else if (partial.records.push(item) && item.cursor)
          this.snapshot = { ...partial, cursor: item.cursor };
      }
      if (!signal.aborted) this.recorder.surprises.push(`${name} ended ${this.name} with no error`);
    } catch (error) {
      // A replica that thaws may find that its sockets have missed their heartbeats.
      const mayClose = service.killed || service.signalledAt > connectedAt;
      const excused = Array.isArray(error) ? error[0].extensions?.code === "UNAVAILABLE" : mayClose;
      const what = error.message ?? error.code ?? JSON.stringify(error);
      if (!excused) this.recorder.surprises.push(`${name} dropped ${this.name}: ${what}`);
    } finally {
      signal.removeEventListener("abort", leave);
      Promise.resolve(client.dispose()).catch(() => {});
    }
  }
}
