import { ApolloGateway, IntrospectAndCompose } from "@apollo/gateway";
import { ApolloServer } from "@apollo/server";
import {
  ApolloServerPluginInlineTraceDisabled,
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from "@apollo/server/plugin/disabled";
import { startStandaloneServer } from "@apollo/server/standalone";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { storefrontSchema } from "../../src/api/storefront/schema.js";
import { toSubgraph } from "../../src/api/storefront/subgraph.js";
import { readSettings } from "../../src/config/settings.js";
import { defer } from "../support/cleanup.js";
import { codeOf } from "../support/client.js";
import { testPostgres } from "../support/databases.js";
import { nodeEvent, range } from "../support/events.js";
import { startShop, writeConfig } from "./shop.js";

const ENTITY = { type: "Product", key: "id", keyType: "ID" };
const PRODUCTS = range(100).map((n) => ({ id: `P${n}`, title: `Product ${n}` }));

/** Nothing here may report to Apollo, whatever the environment holds. */
function offline() {
  vi.stubEnv("APOLLO_TELEMETRY_DISABLED", "true");
  vi.stubEnv("APOLLO_KEY", undefined);
  vi.stubEnv("APOLLO_GRAPH_REF", undefined);
  const plugins = [
    ApolloServerPluginInlineTraceDisabled(),
    ApolloServerPluginSchemaReportingDisabled(),
    ApolloServerPluginUsageReportingDisabled(),
  ];
  return { plugins, stopOnTerminationSignals: false };
}

async function startCatalogue() {
  const types = (key) => `
    type Query { products(first: Int!): [Product!]! }
    type Product ${key} { id: ID! title: String! }`;
  const sdl = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.0", import: ["@key"])
    ${types('@key(fields: "id")')}`;
  const server = new ApolloServer({
    typeDefs: `${types("")} type _Service { sdl: String } extend type Query { _service: _Service! }`,
    resolvers: {
      Query: { _service: () => ({ sdl }), products: (_, { first }) => PRODUCTS.slice(0, first) },
    },
    ...offline(),
  });
  const { url } = await startStandaloneServer(server, { listen: { host: "127.0.0.1", port: 0 } });
  defer(() => server.stop());
  return url;
}

describe("a channel as a subgraph", () => {
  let shop;
  let ask;
  beforeAll(async () => {
    shop = await startShop(
      {
        web: { public: true, entity: ENTITY },
        variants: { entity: { type: "Variant", key: "sku", keyType: "String" } },
        plain: {},
      },
      { watched: true },
    );
    await shop.ingest(
      PRODUCTS.map(({ id }, n) => nodeEvent(id, 0, n % 7)),
      nodeEvent("P1", 0, 9, { deliveryMethod: "PICK" }),
      nodeEvent("42", 0, 2),
    );

    const options = offline();
    const subgraphs = [
      { name: "catalogue", url: await startCatalogue() },
      { name: "stock", url: `${shop.url}/storefront/web` },
    ];
    const gateway = new ApolloGateway({ supergraphSdl: new IntrospectAndCompose({ subgraphs }) });
    const server = new ApolloServer({ gateway, ...options });
    await server.start();
    defer(() => server.stop());
    ask = async (query) => (await server.executeOperation({ query })).body.singleResult;
  });

  testPostgres(
    "a gateway resolves `stock` for 100 products in as many statements as for one",
    async () => {
      const reads = shop.watchReads();
      const page = (first) => ask(`{ products(first: ${first}) { title stock { quantity } } }`);
      await page(1);
      expect(reads.count).toBe(1);
      const { data, errors } = await page(100);
      expect(errors).toBeUndefined();
      expect(data.products).toEqual(
        PRODUCTS.map(({ title }, n) => ({ title, stock: { quantity: n % 7 } })),
      );
      expect(reads.count).toBe(2);
    },
  );

  test("it serves pickup, and the channel's own fields", async () => {
    const { data } = await ask(`{
      products(first: 2) { stock { quantity } here: stock(storeId: "LEEDS") { quantity } }
      basketStock(lines: [{ productId: "P1" }]) { available } }`);
    expect(data).toEqual({
      products: [
        { stock: { quantity: 0 }, here: { quantity: null } },
        { stock: { quantity: 1 }, here: { quantity: 9 } },
      ],
      basketStock: { available: true },
    });
  });

  testPostgres("a failure here blanks nothing of the catalogue's", async () => {
    shop.watchReads(() => Promise.reject(new Error("The database is away.")));
    const { data, errors } = await ask("{ products(first: 2) { title stock { level } } }");
    expect(data.products).toEqual(
      PRODUCTS.slice(0, 2).map(({ title }) => ({ title, stock: null })),
    );
    expect(errors).toHaveLength(2);
  });

  const entities = (channel, type, representations) =>
    shop.on(channel).request(
      `query ($representations: [_Any!]!) { _entities(representations: $representations) {
        ... on ${type} { stock { productId quantity } } } }`,
      { representations },
    );

  test("the entity has the configured type and key", async () => {
    const { sdl } = await shop.on("variants").query("{ _service { sdl } }");
    expect(sdl).toContain('type Variant @key(fields: "sku") {\n  sku: String!');
    const { data } = await entities("variants", "Variant", [{ __typename: "Variant", sku: "P3" }]);
    expect(data._entities).toEqual([{ stock: { productId: "P3", quantity: 3 } }]);
    expect(codeOf(await shop.on("plain").request("{ _service { sdl } }"))).toBe("BAD_USER_INPUT");
  });

  test("a bad representation fails alone, and too many are refused", async () => {
    const product = (id) => ({ __typename: "Product", id });
    const sent = [product(42), { __typename: "Other", id: "P1" }, product(null), product("A\nB")];
    const { data, errors } = await entities("web", "Product", sent);
    expect(data._entities).toEqual([
      { stock: { productId: "42", quantity: 2 } },
      null,
      null,
      { stock: null },
    ]);
    expect(errors.map(({ extensions }) => extensions.code)).toEqual(
      Array(3).fill("BAD_USER_INPUT"),
    );

    expect(codeOf(await entities("web", "Product", range(1_000).map(product)))).toBeUndefined();
    expect(codeOf(await entities("web", "Product", range(1_001).map(product)))).toBe(
      "LIMIT_EXCEEDED",
    );
  });
});

test("no type that the subgraph already has can be entity.type", () => {
  const types = Object.keys(toSubgraph(storefrontSchema, ENTITY).getTypeMap());
  const start = (type) => () =>
    readSettings({ CONFIG_FILE: writeConfig({ web: { entity: { ...ENTITY, type } } }) });
  expect(types).toContain("ProductStock");
  for (const type of types) {
    if (type === ENTITY.type) expect(start(type)).not.toThrow();
    else expect(start(type), type).toThrow("channels.web.entity.type");
  }
});
