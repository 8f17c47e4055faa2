import pg from "pg";

/**
 * A pool that cuts a connection once it has been in use for `timeoutMs`. A half-open connection
 * reports nothing, and one that merely timed out might go back into the pool mid-transaction.
 * Each new connection runs the SQL of `setup` first.
 */
export function createPool(config: pg.PoolConfig, timeoutMs: number, setup?: string): pg.Pool {
  const pool = new pg.Pool({
    connectionTimeoutMillis: timeoutMs,
    // Unlike `onConnect`, this runs within the deadline.
    verify: setup ? (client, done) => client.query(setup, done) : undefined,
    ...config,
  });
  const deadlines = new WeakMap<pg.PoolClient, NodeJS.Timeout>();
  pool.on("acquire", (client) => {
    deadlines.set(client, setTimeout(cut, timeoutMs, client).unref());
  });
  pool.on("release", (_error, client) => clearTimeout(deadlines.get(client)));
  // A failed connection is dropped, and its query is told. Unheard, the event would end the process.
  pool.on("connect", (client) => client.on("error", () => {}));
  pool.on("error", () => {});
  return pool;
}

/** Closes a connection without the goodbye that a silent server would never answer. */
export function cut(client: pg.Client): void {
  client.connection.stream.destroy();
}
