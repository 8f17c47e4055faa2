import { beforeAll, expect, test } from "vitest";
import { ERROR_CODES } from "../../src/base/errors.js";
import { OUTCOMES } from "../../src/domain/outcomes.js";
import { startShop } from "../channels/shop.js";
import { describePostgres, embeddedDatabase, postgresDatabase } from "../support/databases.js";
import { at, nodeEvent } from "../support/events.js";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";

const HOUR = 3_600;

let service;
let behindSeconds = 0;
beforeAll(async () => {
  service = await startService(await embeddedDatabase(), () => Date.now() - behindSeconds * 1000);
});

async function valuesOf(series) {
  const values = {};
  for (const name of series) values[name] = await service.metric(name);
  return values;
}

test("counters and budgets start at 0, so that a rate sees their first step", async () => {
  const series = [
    ...["mutation", "webhook", "replay", "inbox"].flatMap((source) =>
      OUTCOMES.map((outcome) => `freshstock_events_total{source="${source}",outcome="${outcome}"}`),
    ),
    ...[...ERROR_CODES, "INTERNAL_SERVER_ERROR"].map(
      (code) => `freshstock_errors_total{code="${code}"}`,
    ),
    ...["writes", "requests", "subscriptions", "pages", "backlogs", "unsent"].map(
      (budget) => `freshstock_held_bytes{budget="${budget}"}`,
    ),
    'freshstock_requests_total{route="graphql",status="200"}',
    'freshstock_requests_total{route="events",status="200"}',
    "freshstock_socket_operations_total",
  ];
  expect(await valuesOf(series)).toEqual(Object.fromEntries(series.map((name) => [name, 0])));
});

test("requests are counted and timed by route, and each error once on either transport", async () => {
  const tooMany = "{ changes(first: 1001) { headCursor } }";
  const socket = await service.openSocket();
  for (const client of [service, socket]) {
    for (const query of ["{ __typename }", tooMany, "{ nothing }"]) await client.request(query);
  }
  await service.post("/events", "not JSON");
  await service.get("/chosen-by-a-client");

  const expected = {
    'freshstock_requests_total{route="graphql",status="200"}': 2,
    'freshstock_requests_total{route="graphql",status="400"}': 1,
    'freshstock_requests_total{route="events",status="400"}': 1,
    'freshstock_requests_total{route="other",status="404"}': 1,
    freshstock_socket_operations_total: 3,
    'freshstock_request_seconds_count{route="graphql"}': 3,
    'freshstock_request_seconds_count{route="events"}': 1,
    'freshstock_request_seconds_count{route="socket"}': 2,
    'freshstock_errors_total{code="LIMIT_EXCEEDED"}': 2,
    'freshstock_errors_total{code="BAD_USER_INPUT"}': 4,
  };
  expect(await valuesOf(Object.keys(expected))).toEqual(expected);
  expect(await service.metric('freshstock_request_seconds_sum{route="graphql"}')).toBeGreaterThan(
    0,
  );
  expect(await (await service.get("/metrics")).text()).not.toContain("chosen-by-a-client");
});

test("a source that sends only stale events is not idle, but its last acceptance ages", async () => {
  const hoursOf = async (name) =>
    Math.round(
      (await service.metric(`freshstock_source_${name}_seconds{source="mutation"}`)) / HOUR,
    );
  const ages = async () => [await hoursOf("idle"), await hoursOf("last_accepted_age")];
  behindSeconds = 2 * HOUR;
  await service.ingest(nodeEvent("MUG", 2, 1));
  expect(await ages()).toEqual([2, 2]);
  behindSeconds = 0;
  await service.ingest(nodeEvent("MUG", 1, 1));
  expect(await ages()).toEqual([0, 2]);
  await service.ingest(nodeEvent("MUG", 3, 1));
  expect(await ages()).toEqual([0, 0]);
});

test("a retirement is no event, and so has no acceptance lag", async () => {
  const observed = () => service.metric("freshstock_acceptance_lag_seconds_count");
  const before = await observed();
  await service.ingest(nodeEvent("OLD", 1, 1));
  const { count } = await service.query(`mutation { retireAvailability(
    computedBefore: "${at(9)}", productIds: ["OLD"], dryRun: false) { count } }`);
  expect([count, await observed()]).toEqual([1, before + 1]);
});

test("subscribers are those of both APIs, without the storefront's own follower", async () => {
  const shop = await startShop({ web: {} });
  const subscribers = () => shop.metric("freshstock_subscribers");
  for (const id of ["A", "B", "C"]) shop.on("web").watch([id]);
  const { feed, storefront } = shop.app.services;
  await expect
    .poll(() => [storefront.live.stats.subscriptions, feed.stats.liveQueues])
    .toEqual([3, 1]);
  expect(await subscribers()).toBe(3);
  await shop.subscribeLive();
  expect(await subscribers()).toBe(4);
});

describePostgres("while the database is away", () => {
  test("metrics are still served, and say so", async () => {
    const proxy = await startProxy((await postgresDatabase()).DATABASE_URL);
    const replica = await startService({ DATABASE_URL: proxy.url });
    const state = async () => [
      await replica.metric("freshstock_database_up"),
      await replica.metric("freshstock_dead_letters"),
    ];
    expect(await state()).toEqual([1, 0]);
    proxy.cut();
    expect(await state()).toEqual([0, undefined]);
    proxy.restore();
    await expect.poll(state).toEqual([1, 0]);
  });
});
