import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { auditServer } from "graphql-http";
import { beforeAll, expect, test } from "vitest";
import { codeOf, TRANSPORTS } from "../support/client.js";
import { embeddedDatabase } from "../support/databases.js";
import { nodeEvent } from "../support/events.js";
import { startService } from "../support/service.js";

let service;
beforeAll(async () => {
  service = await startService(await embeddedDatabase());
});

test("graphql-http's audits: every MUST, and at least 58 of 61", async () => {
  const results = await auditServer({
    url: `${service.url}/graphql`,
    fetchFn: (url, init = {}) =>
      fetch(url, { ...init, headers: { ...init.headers, "apollo-require-preflight": "1" } }),
  });
  const failed = results.filter(({ status }) => status !== "ok").map(({ name }) => name);
  expect(results).toHaveLength(61);
  expect(failed.filter((name) => name.startsWith("MUST"))).toEqual([]);
  expect(failed.length, failed.join("\n")).toBeLessThanOrEqual(3);
});

test.each(TRANSPORTS)(
  "a bad document or variable is BAD_USER_INPUT, on %s",
  async (_name, send) => {
    const operations = [
      ["{ nodeAvailability {"],
      ["{ unknown }"],
      ["{ ...Loop } fragment Loop on Query { ...Loop }"],
      [
        "subscription ($on: Boolean!) { availabilityChanged @include(if: $on) { cursor } }",
        { on: true },
      ],
      ["query ($n: Int!) { changes(first: $n) { headCursor } }", { n: "ten" }],
      ["query ($n: Int!) { aliased: changes(first: $n) { headCursor } }", { n: "ten" }],
      ["query A { __typename } query B { __typename }"],
    ];
    for (const [query, variables] of operations) {
      const { errors } = await send(service, query, variables);
      expect(errors.map(({ extensions }) => extensions)).toEqual([{ code: "BAD_USER_INPUT" }]);
    }
  },
);

test("a bad document fails its own operation, and leaves the socket working", async () => {
  const socket = await service.openSocket();
  expect(codeOf(await socket.request("subscription {"))).toBe("BAD_USER_INPUT");
  const skipped = "subscription { availabilityChanged @skip(if: true) { cursor } }";
  expect(codeOf(await socket.request(skipped))).toBe("BAD_USER_INPUT");
  expect(await socket.request("{ __typename }")).toEqual({ data: { __typename: "Query" } });
});

test.each(TRANSPORTS)(
  "an internal error is masked, and logged under its id, on %s",
  async (_name, send) => {
    await service.sql("ALTER TABLE dead_letter RENAME reason TO secret_column");
    const reply = await send(service, "{ deadLetters { items { id } } }");
    await service.sql("ALTER TABLE dead_letter RENAME secret_column TO reason");

    const { errorId } = reply.errors[0].extensions;
    expect(reply.errors[0].extensions).toEqual({ code: "INTERNAL_SERVER_ERROR", errorId });
    expect(JSON.stringify(reply)).not.toMatch(/does not exist|prisma|\bat /i);
    expect(service.logged.find((line) => line.errorId === errorId).err.message).toContain(
      'column "reason" does not exist',
    );
  },
);

test("every route answers errors in JSON", async () => {
  const responses = await Promise.all([
    service.get("/nowhere"),
    service.get("/%zz"),
    service.post("/graphql", "{"),
    service.post("/graphql", "{}", { "content-type": "text/plain" }),
    service.post("/healthz", "{}"),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([404, 400, 400, 415, 404]);
  for (const response of responses) expect(codeOf(await response.json())).toBe("BAD_USER_INPUT");
});

test("no cache may keep a figure", async () => {
  const response = await service
    .with({ "apollo-require-preflight": "1" })
    .get("/graphql?query={__typename}");
  expect([response.status, response.headers.get("cache-control")]).toEqual([200, "no-store"]);
});

test("metrics follow events, commits, subscribers and dead letters", async () => {
  await service.subscribeLive();
  await service.ingest(nodeEvent("A", 2, 1), nodeEvent("A", 1, 1), { type: "demandChange" });
  await service.post("/events", "{}");
  const expected = {
    'freshstock_events_total{source="mutation",outcome="ACCEPTED"}': 1,
    'freshstock_events_total{source="mutation",outcome="STALE"}': 1,
    'freshstock_events_total{source="mutation",outcome="IGNORED"}': 1,
    'freshstock_events_total{source="webhook",outcome="INVALID"}': 1,
    freshstock_acceptance_lag_seconds_count: 1,
    freshstock_commit_seconds_count: 2,
    freshstock_subscribers: 1,
    freshstock_sockets: 1,
    freshstock_dead_letters: 1,
  };
  for (const [series, value] of Object.entries(expected))
    expect([series, await service.metric(series)]).toEqual([series, value]);
  expect(await service.metric('freshstock_source_idle_seconds{source="webhook"}')).toBeGreaterThan(
    0,
  );
});

test("a request that offers an upgrade to HTTP/2, as Java's do, is served", async () => {
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "" };
  const sending = request(`${service.url}/events`, { method: "POST", headers });
  const [response] = await once(sending.end('{"type": "demandChange"}'), "response");
  expect(await json(response)).toMatchObject({ ignored: 1 });
});
