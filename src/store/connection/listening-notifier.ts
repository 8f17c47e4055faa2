import pg from "pg";
import type { Logger } from "pino";
import { pause, repeat } from "../../base/loops.js";
import type { Notifier } from "../store.js";
import { destroyConnection } from "./pool.js";

const CHANNEL = "freshstock_changes";
const RECONNECT_MS = 1_000;
/** Under load, one notification stands for all the commits of this long. */
const NOTIFY_GAP_MS = 2;

/** LISTEN and NOTIFY on a connection of their own, which is replaced when it fails a heartbeat. */
export class ListeningNotifier implements Notifier {
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private client: pg.Client | null = null;
  private listener = (): void => {};
  private notifying = false;
  private owed = false;

  constructor(
    private readonly connection: pg.ClientConfig,
    private readonly heartbeatMs: number,
    log: Logger,
  ) {
    this.running = repeat(
      this.stopping.signal,
      () => this.connect(),
      (err) => {
        log.debug({ err }, "The listener lost its connection");
        return RECONNECT_MS;
      },
    );
  }

  onNotified(listener: () => void): void {
    this.listener = listener;
  }

  notify(): void {
    this.owed = true;
    if (!this.notifying) void this.sendOwed();
  }

  close(): Promise<void> {
    this.stopping.abort();
    return this.running;
  }

  private async sendOwed(): Promise<void> {
    this.notifying = true;
    while (this.owed) {
      this.owed = false;
      // The other replicas' polls make up for a failure.
      await this.client?.query(`NOTIFY ${CHANNEL}`).catch(() => {});
      await pause(NOTIFY_GAP_MS, this.stopping.signal);
    }
    this.notifying = false;
  }

  /** Lasts as long as one connection does. */
  private async connect(): Promise<never> {
    const { signal } = this.stopping;
    const client = new pg.Client({
      ...this.connection,
      application_name: "freshstock listener",
      query_timeout: this.heartbeatMs,
    });
    const disconnect = (): void => destroyConnection(client);
    signal.addEventListener("abort", disconnect);
    try {
      return await this.listen(client);
    } finally {
      this.client = null;
      signal.removeEventListener("abort", disconnect);
      disconnect();
    }
  }

  private async listen(client: pg.Client): Promise<never> {
    const ended = new AbortController();
    client.on("error", () => ended.abort()).on("end", () => ended.abort());
    await client.connect();
    await client.query(`LISTEN ${CHANNEL}`);
    const { rows } = await client.query<{ pid: number }>("SELECT pg_backend_pid() AS pid");
    client.on("notification", ({ processId }) => {
      if (processId !== rows[0]?.pid) this.listener();
    });
    this.client = client;
    for (;;) {
      await pause(this.heartbeatMs, ended.signal);
      await client.query("SELECT 1");
    }
  }
}
