/** About the fastest that a team would write by hand: Mercurius with its JIT, straight on `pg`. */
import Fastify from "fastify";
import mercurius, { type IResolvers } from "mercurius";
import pg from "pg";

const schema = `
  scalar JSON
  type Availability {
    productId: String!
    shipNode: String!
    deliveryMethod: String!
    computeTs: String!
    eventId: String
    sellableQuantity: Float!
    inStock: Boolean!
  }
  type AvailabilityChange {
    availability: Availability!
  }
  type StockAnswer {
    productId: String!
    level: String!
    quantity: Float
  }
  type Query {
    productStock(productIds: [String!]!): [StockAnswer!]!
    availability(productId: String!, shipNode: String): [Availability!]!
  }
  type Mutation {
    ingestEvent(event: JSON!): Int!
    ingestEvents(events: JSON!): Int!
  }
  type Subscription {
    availabilityChanged(productId: String!): AvailabilityChange!
  }`;

const SELECT = `
  SELECT product_id AS "productId", ship_node AS "shipNode", delivery_method AS "deliveryMethod",
    to_json(compute_ts) #>> '{}' AS "computeTs", event_id AS "eventId",
    sellable_quantity AS "sellableQuantity", in_stock AS "inStock"
  FROM availability WHERE product_id = $1`;

const PAGE = `SELECT product_id AS "productId", level, quantity FROM product_stock($1)`;

const connectionString = process.env.DATABASE_URL;
const pool = new pg.Pool({ connectionString });
const listener = new pg.Client({ connectionString });
const listening = new Map<string, Promise<unknown>>();

async function call(name: string, json: unknown): Promise<number> {
  const text = `SELECT ${name}($1) AS accepted`;
  return (await pool.query({ name, text, values: [JSON.stringify(json)] })).rows[0].accepted;
}

const resolvers: IResolvers = {
  Query: {
    productStock: async (_root, { productIds }) =>
      (await pool.query({ name: "page", text: PAGE, values: [productIds] })).rows,
    async availability(_root, { productId, shipNode }) {
      const statement = shipNode
        ? { name: "record", text: `${SELECT} AND ship_node = $2`, values: [productId, shipNode] }
        : { name: "product", text: SELECT, values: [productId] };
      return (await pool.query(statement)).rows;
    },
  },
  Mutation: {
    ingestEvent: (_root, { event }) => call("ingest_event", event),
    ingestEvents: (_root, { events }) => call("ingest_events", events),
  },
  Subscription: {
    availabilityChanged: {
      // A channel for each product. A push is made from the NOTIFY payload, and costs no query.
      async subscribe(_root, { productId }, { pubsub }) {
        const channel = `availability:${productId}`;
        if (!listening.has(channel)) {
          listening.set(channel, listener.query(`LISTEN ${pg.escapeIdentifier(channel)}`));
        }
        await listening.get(channel);
        return pubsub.subscribe(channel);
      },
    },
  },
};

const server = Fastify({ bodyLimit: 2 ** 24 });
await server.register(mercurius, { schema, resolvers, jit: 1, subscription: true });
await listener.connect();
listener.on("notification", ({ channel, payload = "" }) => {
  const change = { availabilityChanged: JSON.parse(payload) };
  server.graphql.pubsub.publish({ topic: channel, payload: change });
});
const address = await server.listen({ host: "127.0.0.1", port: 0 });
console.log(`Mercurius is ready at ${address}/graphql`);
