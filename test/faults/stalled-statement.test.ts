import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, test } from "vitest";
import { defer } from "../support/cleanup.js";
import { describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { nodeEvent } from "../support/events.js";
import { startService } from "../support/service.js";

/** A proxy that goes silent part-way through sending the statement that holds `marker`. */
async function startStallingProxy(targetUrl, marker) {
  const url = new URL(targetUrl);
  const target = { host: url.hostname, port: Number(url.port || 5432) };
  const server = createServer((client) => {
    const upstream = connect(target).on("error", () => {});
    let stalled = false;
    defer(() => upstream.destroy());
    upstream.on("data", (data) => stalled || client.write(data));
    client.on("error", () => {}).on("close", () => stalled || upstream.destroy());
    client.on("data", (data) => {
      if (stalled) return;
      stalled = data.includes(marker);
      upstream.write(stalled ? data.subarray(0, -20) : data);
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => void server.close());
  url.host = `127.0.0.1:${server.address().port}`;
  return url.href;
}

describePostgres("a replica that goes silent in the middle of a statement", () => {
  // PostgreSQL counts it as neither idle nor running, so neither of those timeouts ends it.
  test("does not keep its records locked", async () => {
    const { DATABASE_URL } = await postgresDatabase();
    const settings = { DATABASE_URL, DATABASE_TIMEOUT_SECONDS: "4" };
    const healthy = await startService(settings);
    const throughProxy = await startStallingProxy(DATABASE_URL, "old_head");
    const silent = await startService({ ...settings, DATABASE_URL: throughProxy });

    const lost = silent.ingest(nodeEvent("MUG", 2, 2)).catch(({ code }) => code);
    const stalled = `SELECT FROM pg_stat_activity WHERE datname = current_database()
      AND state = 'active' AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL`;
    await expect.poll(() => sql(DATABASE_URL, stalled)).toHaveLength(1);

    await expect.poll(() => healthy.outcomes(nodeEvent("MUG", 1, 1))).toEqual(["ACCEPTED"]);
    expect(await lost).toBe("UNAVAILABLE");
  });
});
