import { hash } from "node:crypto";
import { ApolloClient, ApolloLink, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { cacheExchange, fetchExchange, subscriptionExchange, Client as Urql } from "@urql/core";
import { persistedExchange } from "@urql/exchange-persisted";
import { createClient } from "graphql-ws";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { defer } from "../support/cleanup.js";
import { newProduct, nodeEvent } from "../support/events.js";
import { startNginxCache } from "../support/nginx.js";
import { Shopper, startShop } from "./shop.js";

let shop;
let url;
beforeAll(async () => {
  shop = await startShop({ web: { public: true, cacheSeconds: 600 } }, { watched: true });
  url = `${shop.url}/storefront/web`;
});

let id;
let query;
let subscription;
/** Each request that a client made, as its method, whether it had a text, and the reply's policy. */
let requests;
beforeEach(async () => {
  id = newProduct();
  // With a name of its own, each test's document is new to the service.
  query = `query ${id}($id: String!) { productStock(productIds: [$id]) { id level quantity } }`;
  subscription = `subscription ($id: String!) {
    productStockChanged(productIds: [$id]) { id level quantity } }`;
  requests = [];
  await shop.ingest(nodeEvent(id, 0, 2));
});

const LOW = { productStock: [{ level: "LOW_STOCK", quantity: 2 }] };
const CACHED = "public, max-age=600";
const PERSISTED = [
  ["GET", "hash", "no-store"],
  ["GET", "text", CACHED],
  ["GET", "hash", CACHED],
];

async function recordingFetch(address, options) {
  const response = await fetch(address, options);
  const sent = `${address}${options.body}`.includes("productStock") ? "text" : "hash";
  requests.push([options.method, sent, response.headers.get("cache-control")]);
  return response;
}

function socketClient() {
  const client = createClient({ url: shop.on("web").socketUrl, webSocketImpl: WebSocket });
  defer(() => client.dispose());
  return client;
}

describe("Apollo Client", () => {
  const http = () => new HttpLink({ uri: url, fetch: recordingFetch });
  const clientWith = (link) => new ApolloClient({ link, cache: new InMemoryCache() });

  test("with its defaults, a push updates a query's result, with no request", async () => {
    const isSubscription = ({ operationType }) => operationType === "subscription";
    const client = clientWith(
      ApolloLink.split(isSubscription, new GraphQLWsLink(socketClient()), http()),
    );
    const variables = { id };
    let shown;
    const watching = client.watchQuery({ query: gql(query), variables }).subscribe(({ data }) => {
      shown = data;
    });
    defer(() => watching.unsubscribe());
    await expect.poll(() => shown).toMatchObject(LOW);

    const listening = client.subscribe({ query: gql(subscription), variables }).subscribe(() => {});
    defer(() => listening.unsubscribe());
    await shop.ingest(nodeEvent(id, 1, 0));
    await expect.poll(() => shown.productStock[0].level).toBe("OUT_OF_STOCK");
    expect(requests).toEqual([["POST", "text", "no-store"]]);
  });

  test("with persisted queries", async () => {
    const sha256 = (text) => hash("sha256", text);
    const persisted = new PersistedQueryLink({ sha256, useGETForHashedQueries: true });
    const client = clientWith(persisted.concat(http()));
    const ask = () =>
      client.query({ query: gql(query), variables: { id }, fetchPolicy: "no-cache" });
    expect([(await ask()).data, (await ask()).data]).toMatchObject([LOW, LOW]);
    expect(requests).toEqual(PERSISTED.with(1, ["POST", "text", "no-store"]));
  });
});

describe("urql", () => {
  const clientWith = (exchange) =>
    new Urql({ url, fetch: recordingFetch, exchanges: [cacheExchange, exchange, fetchExchange] });

  test("with its defaults, a query can be cached, and pushes arrive", async () => {
    const socket = socketClient();
    const forwardSubscription = (request) => ({
      subscribe: (sink) => ({ unsubscribe: socket.subscribe(request, sink) }),
    });
    const client = clientWith(subscriptionExchange({ forwardSubscription }));
    expect((await client.query(query, { id })).data).toMatchObject(LOW);
    expect(requests).toEqual([["GET", "text", CACHED]]);

    const levels = [];
    const { unsubscribe } = client
      .subscription(subscription, { id })
      .subscribe(({ data }) => levels.push(data.productStockChanged.level));
    defer(unsubscribe);
    await expect.poll(() => levels).toEqual(["LOW_STOCK"]);
    await shop.ingest(nodeEvent(id, 1, 0));
    await expect.poll(() => levels).toEqual(["LOW_STOCK", "OUT_OF_STOCK"]);
  });

  test("with persisted queries", async () => {
    const client = clientWith(persistedExchange());
    const ask = () => client.query(query, { id }, { requestPolicy: "network-only" });
    expect([(await ask()).data, (await ask()).data]).toMatchObject([LOW, LOW]);
    expect(requests).toEqual(PERSISTED);
  });
});

const { TEST_NGINX, TEST_DATABASE_URL } = process.env;
const testNginx = test.skipIf(!TEST_NGINX || !TEST_DATABASE_URL);

testNginx("nginx serves a repeat by itself, and no error", async () => {
  const front = new Shopper(await startNginxCache(shop.url), "web");
  const reads = shop.watchReads();
  const ask = async (client, parameters) => {
    const response = await client.getWith({ variables: { id }, ...parameters });
    const { data, errors } = await response.json();
    const outcome = errors?.[0].message ?? data.productStock[0].quantity;
    return [response.headers.get("x-cache"), outcome];
  };

  const extensions = { persistedQuery: { version: 1, sha256Hash: hash("sha256", query) } };
  expect(await ask(front, { extensions })).toEqual(["MISS", "PersistedQueryNotFound"]);
  expect(await ask(front, { extensions, query })).toEqual(["MISS", 2]);
  expect(await ask(front, { extensions })).toEqual(["MISS", 2]);
  expect(reads.count).toBe(2);

  const another = front.as("a-shopper's-own").with({ origin: "https://shop.example" });
  expect(await ask(front, { extensions })).toEqual(["HIT", 2]);
  expect(await ask(another, { extensions })).toEqual(["HIT", 2]);
  expect(reads.count).toBe(2);
});
