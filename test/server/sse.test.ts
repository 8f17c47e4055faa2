import { fetchExchange, Client as Urql } from "@urql/core";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { MiB } from "../../src/base/limits.js";
import { anyDatabase, BASKET_CHANGED, STOCK_CHANGED, startShop } from "../channels/shop.js";
import { defer } from "../support/cleanup.js";
import { Client, codeOf, INGEST, SUBSCRIPTION } from "../support/client.js";
import { countingEvents, newProduct, nodeEvent, range } from "../support/events.js";
import { startIdentityProvider } from "../support/identity-provider.js";
import { startNginx } from "../support/nginx.js";
import { expectNothingHeld, held, occupy, openConnection } from "../support/overload.js";
import { freePort } from "../support/process.js";
import { streamOf } from "../support/sse.js";

const CHANNELS = { web: { public: true, tenantId: "" }, a: { tenantId: "A" } };
const KEYS = { ADMIN_KEYS: "admin", TENANT_READ_KEYS: "A=a,B=b" };
const EVENTS = { accept: "text/event-stream" };

let shop;
let web;
let id;
beforeAll(async () => {
  const env = { ...KEYS, MAX_SOCKETS: "4", MAX_SOCKETS_PER_CLIENT: "2" };
  shop = await startShop(CHANNELS, { env });
  shop.headers.authorization = "Bearer admin";
  web = shop.on("web");
  await shop.ingest(nodeEvent("FRESH", 100, 1));
});
beforeEach(async () => {
  id = newProduct();
  await expectNothingHeld(shop);
  await expect.poll(() => shop.metric("freshstock_sockets")).toBe(0);
});

const open = (client, query, variables, signal = undefined) =>
  fetch(client.url + (client.path ?? "/graphql"), {
    method: "POST",
    headers: { ...client.headers, ...EVENTS, "content-type": "application/json" },
    body: JSON.stringify({ query, variables }),
    signal,
  });
const quantities = (items) => items.map(({ availability }) => availability.sellableQuantity);

describe("the graphql-sse client", () => {
  test("follows a product and a basket on a channel", async () => {
    const product = streamOf(web, STOCK_CHANGED, { productIds: [id] });
    const basket = streamOf(web, BASKET_CHANGED, { lines: [{ productId: id }] });
    await Promise.all([product.received(1), basket.received(1)]);
    await shop.ingest(nodeEvent(id, 1, 50));
    expect((await product.received(2))[1]).toEqual(await web.product(id));
    expect((await basket.received(2))[1]).toEqual(await web.basket([[id, 1]]));
    expect(await shop.metric("freshstock_subscribers")).toBe(2);
  });

  test("gets missed changes and then new ones, of its own tenant alone", async () => {
    const after = await shop.headCursor();
    const both = (n) => ["A", "B"].map((tenantId, k) => nodeEvent(id, n, 10 * k + n, { tenantId }));
    await shop.ingest(both(1));
    const changes = streamOf(shop.as("a"), SUBSCRIPTION, { after });
    await changes.received(1);
    await shop.ingest(both(2));
    expect(quantities(await changes.received(2))).toEqual([1, 2]);
  });

  test("follows a channel's stored answers", async () => {
    const query = 'subscription { channelStockChanged(channel: "web") { productId level } }';
    const answers = streamOf(shop, query);
    await shop.ingest(nodeEvent(id, 1, 2));
    await expect.poll(answers.items).toContainEqual({ productId: id, level: "LOW_STOCK" });
  });

  test("may send a query or a mutation", async () => {
    const write = await streamOf(shop, INGEST, { events: [nodeEvent(id, 1, 2)] }).ended;
    expect(write).toMatchObject([{ data: { ingestEvents: { accepted: 1 } } }]);
    const read = await streamOf(web, `{ productStock(productIds: ["${id}"]) { quantity } }`).ended;
    expect(read).toEqual([{ data: { productStock: [{ quantity: 2 }] } }]);
  });

  test.each([
    ["subscription {", {}, "BAD_USER_INPUT"],
    ["subscription { nothing }", {}, "BAD_USER_INPUT"],
    [SUBSCRIPTION, { productIds: [7, {}] }, "BAD_USER_INPUT"],
    [SUBSCRIPTION, { productIds: range(10_001).map(String) }, "LIMIT_EXCEEDED"],
    [SUBSCRIPTION, { filter: { tenantId: "B" } }, "FORBIDDEN"],
    [SUBSCRIPTION, { after: "999999-000000000000" }, "CURSOR_EXPIRED"],
  ])(
    "gets an operation's error as an event, as on a socket (%#)",
    async (query, variables, code) => {
      const results = await streamOf(shop.as("a"), query, variables).ended;
      expect(results.map(codeOf)).toEqual([code]);
      const [{ message }] = (await (await shop.as("a").openSocket()).request(query, variables))
        .errors;
      expect(results[0].errors[0].message).toBe(message);
    },
  );

  test("is let go by a stop, and comes back by itself", async () => {
    const env = { ...(await anyDatabase()), PORT: String(await freePort()) };
    const first = await startShop(null, { env });
    await first.ingest(nodeEvent(id, 1, 1));
    const retrying = { retryAttempts: 1_000, retry: () => new Promise((go) => setTimeout(go, 50)) };
    const product = streamOf(first.on("default"), STOCK_CHANGED, { productIds: [id] }, retrying);
    const raw = await open(first, SUBSCRIPTION, {});
    await product.received(1);
    await first.stop();
    // It ends cleanly, where the stop's last resort would break it off.
    expect(await raw.text()).not.toContain("complete");
    await (await startShop(null, { env })).ingest(nodeEvent(id, 2, 2));
    await expect.poll(() => product.items().at(-1).quantity).toBe(2);
  });

  describe.skipIf(!process.env.TEST_NGINX)("through nginx, with its default buffering", () => {
    test.each(["", "proxy_http_version 1.1; gzip on; gzip_types *; proxy_cache stock;"])(
      "gets each event at once, where no socket passes (%#)",
      async (settings) => {
        const url = await startNginx(`location / { proxy_pass ${shop.url}; ${settings} }`);
        const behind = Object.assign(web.with({}), { url });
        await expect(behind.openSocket()).rejects.toThrow("Unexpected server response");
        const product = streamOf(behind, STOCK_CHANGED, { productIds: [id] });
        for (const n of range(3, 1)) {
          await product.received(n);
          await shop.ingest(nodeEvent(id, n, n));
        }
        expect((await product.received(4)).map(({ quantity }) => quantity)).toEqual([
          null,
          1,
          2,
          3,
        ]);
        product.close();
        await expectNothingHeld(shop);
      },
    );
  });
});

test("urql gets JSON for a query, and events for a subscription", async () => {
  const url = web.url + web.path;
  const urql = new Urql({ url, exchanges: [fetchExchange], fetchSubscriptions: true });
  const seen = [];
  const { unsubscribe } = urql
    .subscription(STOCK_CHANGED, { productIds: [id] })
    .subscribe(({ data }) => seen.push(data.productStockChanged.level));
  defer(unsubscribe);
  await expect.poll(() => seen).toEqual(["UNKNOWN"]);
  const reply = await web
    .with({ accept: "application/json, text/event-stream" })
    .getWith({ query: "{ __typename }" });
  expect(reply.headers.get("cache-control")).toContain("public");
  expect(await reply.json()).toEqual({ data: { __typename: "Query" } });
});

test("a GET from any origin is a stream that no cache keeps, with heartbeats while it is quiet", async () => {
  const query = `subscription { productStockChanged(productIds: ["${id}"]) { level } }`;
  const reply = await web.with({ ...EVENTS, origin: "https://shop.example" }).getWith({ query });
  expect(Object.fromEntries(reply.headers)).toMatchObject({
    "access-control-allow-origin": "*",
    "cache-control": "no-store, no-transform",
    "content-type": "text/event-stream; charset=utf-8",
  });
  const event = 'event: next\ndata: {"data":{"productStockChanged":{"level":"UNKNOWN"}}}\n\n';
  let text = "";
  for await (const chunk of reply.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.endsWith(`${event}:\n\n`)) break;
  }
  expect(text).toBe(`:\n\n${event}:\n\n`);
});

test("an address may end in a slash, on every transport", async () => {
  const slashed = shop.on("web/");
  expect(await slashed.product(id)).toMatchObject({ level: "UNKNOWN" });
  expect((await slashed.getWith({ query: "{ __typename }" })).status).toBe(200);
  await streamOf(slashed, STOCK_CHANGED, { productIds: [id] }).received(1);
  await slashed.watch([id]);
  expect((await shop.post("/graphql/", '{"query":"{ __typename }"}')).status).toBe(200);
  const page = await slashed.with({ accept: "text/html" }).getWith({ query: "a/b" });
  expect([page.status, page.url]).toEqual([200, `${shop.url}/storefront/web?query=a%2Fb`]);
});

describe("access", () => {
  test("a channel, a key and an origin are checked before a stream opens", async () => {
    const statusOf = async (client) =>
      (await open(client, STOCK_CHANGED, { productIds: [id] })).status;
    const anonymous = new Client(shop.url);
    const on = (client, name) => Object.assign(client, { path: `/storefront/${name}` });
    expect(await statusOf(on(anonymous.with({}), "a"))).toBe(401);
    expect(await statusOf(on(anonymous.as("wrong"), "a"))).toBe(401);
    expect(await statusOf(on(anonymous.as("b"), "a"))).toBe(403);
    expect(await statusOf(on(shop.with({ origin: "https://other.example" }), "a"))).toBe(403);
    expect(await statusOf(on(shop.with({}), "missing"))).toBe(404);
    expect((await streamOf(anonymous, SUBSCRIPTION).ended).map(codeOf)).toEqual([
      "UNAUTHENTICATED",
    ]);
    await streamOf(on(anonymous.as("a"), "a"), STOCK_CHANGED, { productIds: [id] }).received(1);
  });

  test("a GET cannot write", async () => {
    const query = `mutation { ingestEvents(events: []) { accepted } }`;
    const reply = await shop
      .with({ ...EVENTS, "apollo-require-preflight": "1" })
      .get(`/graphql?${new URLSearchParams({ query })}`);
    expect(await reply.text()).toMatch(/^event: next\ndata: \{"errors"/);
  });

  test("a stream ends with its token, in a way that brings its client back", async () => {
    const { env, sign } = await startIdentityProvider();
    const service = await startShop(null, { env });
    const token = await sign("freshstock:read", 3);
    const reply = await open(service.as(token), SUBSCRIPTION, {});
    expect(await reply.text()).toBe(":\n\n: UNAUTHENTICATED\n\n");
    await expectNothingHeld(service);
  });
});

describe("limits", () => {
  const watch = async (client) => {
    const closing = new AbortController();
    defer(() => closing.abort());
    const reply = await open(client, STOCK_CHANGED, { productIds: [id] }, closing.signal);
    return { reply, status: reply.status, close: () => closing.abort() };
  };

  test("streams and sockets count together, for a client and for the replica", async () => {
    const visitor = web.with({ "x-forwarded-for": "192.0.2.1" });
    await visitor.openSocket();
    const stream = await watch(visitor);
    const refused = await watch(visitor);
    expect([stream.status, refused.status]).toEqual([200, 429]);
    expect(codeOf(await refused.reply.json())).toBe("LIMIT_EXCEEDED");
    expect((await (await visitor.openSocket()).closed).code).toBe(1013);
    await expect.poll(() => shop.metric("freshstock_sockets")).toBe(2);

    const keyed = visitor.as("admin");
    const more = [await watch(keyed), await watch(keyed), await watch(keyed)];
    expect(more.map(({ status }) => status)).toEqual([200, 200, 503]);
    expect(more[2].reply.headers.get("retry-after")).toBe("1");
    expect(codeOf(await more[2].reply.json())).toBe("UNAVAILABLE");
    await expect(keyed.openSocket()).rejects.toThrow("503");
    stream.close();
    await expect.poll(async () => (await watch(visitor)).status).toBe(200);
  });

  test("a stream is charged to the rate limit, and to the budget of subscriptions", async () => {
    const limited = await startShop(
      { web: { public: true } },
      { env: { RATE_LIMIT_PER_MINUTE: "1" } },
    );
    const visitor = limited.on("web").with({ "x-forwarded-for": "192.0.2.2" });
    expect([(await watch(visitor)).status, (await watch(visitor)).status]).toEqual([200, 429]);
    expect(Object.keys(held(limited))).toEqual(["subscriptions"]);

    occupy(shop, "subscriptions");
    expect((await watch(web)).status).toBe(503);
  });

  test("a client that stops reading holds little, misses nothing, and gives way under pressure", async () => {
    const after = await shop.headCursor();
    const itemAttributes = { text: "x".repeat(60_000) };
    await shop.ingest(
      countingEvents(id, 200).map((e) => ({ ...e, data: { ...e.data, itemAttributes } })),
    );
    const query = `subscription { availabilityChanged(after: "${after}") {
      availability { sellableQuantity itemAttributes } } }`;
    const body = JSON.stringify({ query });
    const stall = async () => {
      const connection = await openConnection(shop);
      connection.socket.pause();
      connection.post(
        "/graphql",
        { ...EVENTS, ...shop.headers, "content-length": body.length },
        body,
      );
      await expect.poll(() => held(shop).unsent).toBeGreaterThan(0);
      expect(held(shop).unsent).toBeLessThan(MiB);
      return connection;
    };
    const slow = await stall();
    slow.socket.resume();
    const seen = () => [...slow.text.matchAll(/"sellableQuantity":(\d+)/g)].map((m) => +m[1]);
    await expect.poll(seen, { interval: 200 }).toEqual(range(200, 1));
    slow.socket.destroy();
    await expectNothingHeld(shop);

    await stall();
    const others = occupy(shop, "unsent");
    others.resize(200 * MiB);
    await expect.poll(() => others.budget.fits(0) || shop.metric("freshstock_sockets")).toBe(0);
  });

  test("a stream that is pipelined behind another holds nothing", async () => {
    const body = JSON.stringify({ query: STOCK_CHANGED, variables: { productIds: [id] } });
    const connection = await openConnection(shop);
    for (const _ of range(3))
      connection.post(web.path, { ...EVENTS, "content-length": body.length }, body);
    await expect.poll(() => connection.text).toContain("UNKNOWN");
    expect(await shop.metric("freshstock_subscribers")).toBe(1);
    connection.socket.destroy();
    await expectNothingHeld(shop);
  });
});
