import { beforeAll, describe, expect, test } from "vitest";
import { blockWith } from "../../docs/manual.js";
import { Client, codeOf, INGEST, TRANSPORTS } from "../../support/client.js";
import { embeddedDatabase } from "../../support/databases.js";
import { range } from "../../support/events.js";
import { startNginx } from "../../support/nginx.js";
import { openConnection } from "../../support/overload.js";
import { startService } from "../../support/service.js";

const PING = '{"query":"{ __typename }"}';
const LIMITED = [200, 200, 429];

const start = async (env = {}) =>
  startService({ ...(await embeddedDatabase()), RATE_LIMIT_PER_MINUTE: "2", ...env });

/** The status of one request from each of these values of X-Forwarded-For. */
async function statusesFrom(client, forwarded) {
  const statuses = [];
  for (const value of forwarded)
    statuses.push((await client.post("/graphql", PING, { "x-forwarded-for": value })).status);
  return statuses;
}

describe("by default", () => {
  let service;
  beforeAll(async () => {
    service = await start();
  });

  test("visitors behind proxies on private addresses are told apart, and each is limited", async () => {
    for (const [n, proxy] of ["10.1.2.3", "172.16.0.9", "192.168.1.1:443", "fd00::1"].entries()) {
      const forwarded = range(3).map((lie) => `198.51.100.${lie}, 192.0.2.${n}, ${proxy}`);
      expect(await statusesFrom(service, forwarded)).toEqual(LIMITED);
    }
  });

  test.each([
    ["a loopback address", () => "127.0.0.9"],
    ["a private address", () => "10.9.9.9"],
    ["a new port each time", (n) => `192.0.2.50:${5000 + n}`],
    ["a new port on IPv6", (n) => `[2001:db8::1]:${5000 + n}`],
    ["no address", (n) => ["localhost", "a.localhost", "junk"][n]],
  ])("a forwarded request that claims %s is limited", async (_what, claim) => {
    expect(await statusesFrom(service, range(3).map(claim))).toEqual(LIMITED);
  });

  test("an HTTP/1.0 request is neither a local user nor exempt", async () => {
    const statuses = [];
    for (const _ of range(3)) {
      const connection = await openConnection(service);
      connection.socket.write("GET /metrics HTTP/1.0\r\n\r\n");
      await connection.closed;
      statuses.push(...connection.statuses());
    }
    expect(statuses).toEqual([403, 403, 429]);
    expect((await service.get("/metrics")).status).toBe(200);
  });
});

test("with TRUSTED_PROXIES=none, no claim is believed and none is exempt", async () => {
  const service = await start({ TRUSTED_PROXIES: "none" });
  expect(await statusesFrom(service, ["192.0.2.1", "192.0.2.2", "192.0.2.3"])).toEqual(LIMITED);
});

describe.skipIf(!process.env.TEST_NGINX)("behind nginx, with no keys", () => {
  test("a bare proxy_pass makes nobody an admin, and nobody exempt", async () => {
    const service = await start({ RATE_LIMIT_PER_MINUTE: "3" });
    const visitor = new Client(await startNginx(`location / { proxy_pass ${service.url}; }`));
    expect(codeOf(await visitor.request("{ status { deadLetterCount } }"))).toBe("FORBIDDEN");
    expect((await visitor.post("/events", "[]")).status).toBe(403);
    expect((await visitor.get("/metrics")).status).toBe(403);
    expect((await visitor.post("/graphql", PING)).status).toBe(429);
  });

  test("the manual's configuration carries sockets, and a visitor's true address", async () => {
    const service = await start({ RATE_LIMIT_PER_MINUTE: "4" });
    const config = blockWith("docs/operations.md", "proxy_pass");
    const visitor = new Client(
      await startNginx(config.replace("http://127.0.0.1:4000", service.url)),
    );
    for (const [, send] of TRANSPORTS)
      expect(codeOf(await send(visitor, INGEST, { events: [] }))).toBe("FORBIDDEN");
    expect(await statusesFrom(visitor, ["192.0.2.1", "192.0.2.2"])).toEqual([200, 429]);
  });
});
