import { Duplex } from "node:stream";
import pg from "pg";
import type { EmbeddedThread } from "./embedded-thread.js";
import { DISK_FULL } from "./failures.js";

const CRASH_SHUTDOWN = "57P02";

/**
 * PGlite is one session, so one connection lasts as long as it does. A second would run inside the
 * first one's transaction, and a replacement would trip over its prepared statements.
 */
export function createSessionPool(thread: EmbeddedThread): pg.Pool {
  const lost = thread.ended.then(({ reason, diskFull }) => {
    // In a server's form, which Prisma passes on whole.
    const error = new pg.DatabaseError(`The embedded database has ended: ${reason}`, 0, "error");
    return Object.assign(error, { severity: "FATAL", code: diskFull ? DISK_FULL : CRASH_SHUTDOWN });
  });
  const stream = (): Duplex => new ThreadSocket(thread, lost);
  const pool = new pg.Pool({ stream, user: "postgres", ssl: false, max: 1, idleTimeoutMillis: 0 });
  // Each query is told of the loss. Unheard, these events would end the process.
  pool.on("connect", (client) => client.on("error", () => {}));
  pool.on("error", () => {});
  // The pool's own `query` drops its connection after any SQL error.
  const query = async (statement: pg.QueryConfig): Promise<pg.QueryResult> => {
    const client = await pool.connect();
    return client.query(statement).finally(() => client.release());
  };
  return Object.assign(pool, { query });
}

/** What `pg` needs of a socket. It writes whole messages, and corks those of one statement. */
class ThreadSocket extends Duplex {
  private readonly onReply = (bytes: Uint8Array): void => void this.push(bytes);

  constructor(
    private readonly thread: EmbeddedThread,
    lost: Promise<Error>,
  ) {
    super();
    thread.on("reply", this.onReply);
    void lost.then((error) => this.destroy(error));
  }

  connect(): void {
    process.nextTick(() => this.emit("connect"));
  }

  setNoDelay(): void {}

  ref(): void {}

  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    this.thread.send(writes.map(({ chunk }) => chunk));
    done();
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.thread.off("reply", this.onReply);
    done(error);
  }
}
