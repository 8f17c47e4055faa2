import { beforeAll, expect, test } from "vitest";
import { defer } from "../support/cleanup.js";
import { codeOf, INGEST } from "../support/client.js";
import { sql } from "../support/databases.js";
import { countingEvents, newProduct, range } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";
import { describeOwnPostgres, startPostgres } from "./servers.js";

describeOwnPostgres("restoring an older backup", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });

  /** A database with three changes in its backup. `watcher` reaches it through `proxy`. */
  async function backedUp() {
    const name = newProduct().toLowerCase();
    const url = postgres.url(name);
    await sql(postgres.url(), `CREATE DATABASE ${name}`);
    const proxy = await startProxy(url);
    const writer = await startService({ DATABASE_URL: url });
    const watcher = await startService({ DATABASE_URL: proxy.url });
    await writer.ingest(countingEvents("MUG", 3));
    await postgres.tool("pg_dump", "--format=custom", `--file=${name}.dump`, url);
    return {
      proxy,
      writer,
      watcher,
      backupCursor: await writer.headCursor(),
      async empty() {
        await sql(postgres.url(), `DROP DATABASE ${name} WITH (FORCE)`);
        await sql(postgres.url(), `CREATE DATABASE ${name}`);
      },
      restore: () =>
        postgres.tool(
          "pg_restore",
          "-1",
          "--clean",
          "--if-exists",
          `--dbname=${url}`,
          `${name}.dump`,
        ),
    };
  }

  test("a live subscriber and a resume get CURSOR_EXPIRED", async () => {
    const { writer, watcher, restore } = await backedUp();
    const live = await watcher.subscribeLive();
    await writer.ingest(countingEvents("MUG", 2, 4));
    const [, { cursor }] = await live.received(2);

    await restore();
    expect(await live.failure()).toBe("CURSOR_EXPIRED");
    expect(await watcher.subscribe({ after: cursor }).failure()).toBe("CURSOR_EXPIRED");
    expect(await watcher.quantity("MUG")).toBe(3);
  });

  test("they get it even after the positions have been reused", async () => {
    const { proxy, writer, watcher, backupCursor, restore } = await backedUp();
    const live = await watcher.subscribeLive();
    await writer.ingest(countingEvents("MUG", 2, 4));
    const [, { cursor }] = await live.received(2);

    // The watcher sees nothing until the new history is longer than the old one.
    proxy.cut();
    await restore();
    await writer.ingest(countingEvents("MUG", 4, 14));
    proxy.restore();

    expect(await live.failure()).toBe("CURSOR_EXPIRED");
    expect(live.quantities()).toEqual([4, 5]);
    expect(await watcher.subscribe({ after: cursor }).failure()).toBe("CURSOR_EXPIRED");
    await expect(writer.changes({ after: cursor })).rejects.toMatchObject({
      code: "CURSOR_EXPIRED",
    });

    // A cursor that the backup holds is still good.
    const resumed = watcher.subscribe({ after: backupCursor });
    await resumed.received(4);
    expect(resumed.quantities()).toEqual([14, 15, 16, 17]);
    expect(resumed.items[1].cursor.split("-")[0]).toBe(cursor.split("-")[0]);
  });

  test.for([1, 4])(
    "one that is ahead of its replica's tail gets it, %i changes on",
    async (count) => {
      const { writer, watcher, backupCursor, restore } = await backedUp();
      const behind = await watcher.subscribeLive();
      const releaseTail = holdTail(watcher);
      await writer.ingest(countingEvents("MUG", 2, 4));
      const ahead = watcher.subscribe({ after: backupCursor });
      await ahead.received(2);

      await restore();
      await writer.ingest(countingEvents("MUG", count, 14));
      releaseTail();

      await behind.received(count);
      expect(behind.quantities()).toEqual(range(count, 14));
      await expect.poll(() => ahead.errors.length + ahead.items.length).toBeGreaterThan(2);
      expect(ahead.quantities()).toEqual([4, 5]);
      expect(await ahead.failure()).toBe("CURSOR_EXPIRED");
    },
  );

  test("requests are UNAVAILABLE until the tables are back", async () => {
    const { writer, empty, restore } = await backedUp();
    await empty();
    // More than the pools have connections, each of which fails once for another reason.
    for (let attempt = 0; attempt < 10; attempt++) {
      const events = countingEvents("MUG", 1, 4);
      expect(codeOf(await writer.request(INGEST, { events }))).toBe("UNAVAILABLE");
      await expect(writer.quantity("MUG")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    }
    await restore();
    expect(await writer.outcomes(countingEvents("MUG", 2, 3))).toEqual(["DUPLICATE", "ACCEPTED"]);
  });
});

/** Delays the tail's reads, as a half-open connection would, while the subscribers' own go on. */
function holdTail(service) {
  const { tail } = service.app.services.feed;
  const { database } = tail;
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  tail.database = { query: (statement) => released.then(() => database.query(statement)) };
  defer(release);
  return release;
}
