import { once } from "node:events";
import { createClient } from "graphql-ws";
import { expect } from "vitest";
import WebSocket from "ws";
import { defer } from "./cleanup.js";

export const CHANGE_FIELDS = `cursor availabilityId previousSellableQuantity transition
  availability { id productId shipNode distributionGroupId sellableQuantity computeTs }`;

export const FILTER_VARIABLES = `$productIds: [String!], $shipNodes: [String!], $scope: Scope,
  $distributionGroupIds: [String!], $filter: StockFilter, $transitions: [Transition!], $after: String`;
export const FILTER_ARGUMENTS = `productIds: $productIds, shipNodes: $shipNodes, scope: $scope,
  distributionGroupIds: $distributionGroupIds, filter: $filter, transitions: $transitions, after: $after`;

export const SUBSCRIPTION = `subscription (${FILTER_VARIABLES}, $snapshot: Boolean! = false) {
  availabilityChanged(${FILTER_ARGUMENTS}, snapshot: $snapshot) { ${CHANGE_FIELDS} } }`;

export const INGEST = `mutation ($events: [JSON]!) { ingestEvents(events: $events) {
  accepted stale duplicate ignored invalid
  results { eventId outcome availabilityId storedComputeTs reason } } }`;

/** A user of the API at `url`, over real HTTP and WebSockets. */
export class Client {
  constructor(
    readonly url,
    readonly headers = {},
  ) {}

  with(headers) {
    return new Client(this.url, { ...this.headers, ...headers });
  }

  as(secret) {
    return this.with({ authorization: `Bearer ${secret}` });
  }

  get(path) {
    return fetch(this.url + path, { headers: this.headers });
  }

  post(path, body, headers = {}) {
    return fetch(this.url + path, {
      method: "POST",
      headers: { "content-type": "application/json", ...this.headers, ...headers },
      body,
    });
  }

  /** The whole reply, errors and all. */
  async request(query, variables = {}) {
    return (await this.post("/graphql", JSON.stringify({ query, variables }))).json();
  }

  /** The value of the operation's first field. Throws on any error. */
  async query(query, variables = {}) {
    const { data, errors } = await this.request(query, variables);
    if (errors) throw Object.assign(new Error(errors[0].message), errors[0].extensions);
    return Object.values(data)[0];
  }

  ingest(...events) {
    return this.query(INGEST, { events: events.flat() });
  }

  async outcomes(...events) {
    return (await this.ingest(...events)).results.map(({ outcome }) => outcome);
  }

  /** The sellable quantity of a product's first node, or undefined. */
  async quantity(productId) {
    const { items } = await this.query(
      "query ($id: String!) { nodeAvailability(productIds: [$id]) { items { sellableQuantity } } }",
      { id: productId },
    );
    return items[0]?.sellableQuantity;
  }

  changes(variables = {}) {
    return this.query(
      `query (${FILTER_VARIABLES}, $first: Int! = 1000, $newestFirst: Boolean! = false) {
        changes(${FILTER_ARGUMENTS}, first: $first, newestFirst: $newestFirst) {
          items { ${CHANGE_FIELDS} } pageInfo { hasNextPage endCursor } headCursor } }`,
      variables,
    );
  }

  async headCursor() {
    return (await this.changes({ first: 1 })).headCursor;
  }

  async deadLetters() {
    const query = "{ deadLetters(first: 1000) { items { id origin reason body receivedAt } } }";
    return (await this.query(query)).items;
  }

  /** The value of one series of /metrics, or undefined. */
  async metric(series) {
    const lines = (await (await this.get("/metrics")).text()).split("\n");
    const line = lines.find((candidate) => candidate.startsWith(`${series} `));
    return line && Number(line.slice(series.length));
  }

  get socketUrl() {
    return `${this.url.replace("http", "ws")}/graphql`;
  }

  /** Subscribes with the graphql-ws client. What arrives collects in `items` and `errors`. */
  subscribe(variables = {}) {
    const client = createClient({
      url: this.socketUrl,
      webSocketImpl: WebSocket,
      connectionParams: this.headers,
      retryAttempts: 0,
    });
    const subscription = {
      items: [],
      errors: [],
      quantities: () => subscription.items.map(({ availability }) => availability.sellableQuantity),
      /** Resolves with the items, once there are exactly `count`. */
      received: async (count) => {
        await expect.poll(() => subscription.errors[0] ?? subscription.items.length).toBe(count);
        return subscription.items;
      },
      failure: async () => {
        await expect.poll(() => subscription.errors.length).toBe(1);
        return subscription.errors[0].extensions?.code ?? subscription.errors[0].code;
      },
      close: () => Promise.resolve(client.dispose()).catch(() => {}),
    };
    client.subscribe(
      { query: SUBSCRIPTION, variables },
      {
        next: ({ data }) => subscription.items.push(data.availabilityChanged),
        error: (error) => subscription.errors.push(...[error].flat()),
        complete: () => {},
      },
    );
    defer(subscription.close);
    return subscription;
  }

  /** Opens a socket that speaks the protocol by hand. `parameters: null` leaves it uninitialised. */
  async openSocket(parameters = { authorization: this.headers.authorization }) {
    const { authorization: _sentAsParameter, ...headers } = this.headers;
    const socket = new RawSocket(
      new WebSocket(this.socketUrl, "graphql-transport-ws", { headers }),
    );
    defer(() => socket.ws.terminate());
    await once(socket.ws, "open");
    if (parameters) {
      socket.send({ type: "connection_init", payload: parameters });
      await Promise.race([once(socket.ws, "message"), socket.closed]);
    }
    return socket;
  }
}

class RawSocket {
  messages = [];
  closed;
  private operations = 0;

  constructor(readonly ws) {
    ws.on("message", (data) => this.messages.push(JSON.parse(data))).on("error", () => {});
    this.closed = new Promise((resolve) =>
      ws.once("close", (code, reason) => resolve({ code, reason: String(reason) })),
    );
  }

  send(message) {
    this.ws.send(JSON.stringify(message));
  }

  /** Starts an operation, and returns its id. */
  start(query, variables = {}) {
    const id = String(++this.operations);
    this.send({ type: "subscribe", id, payload: { query, variables } });
    return id;
  }

  /** An operation's first answer, in the shape of an HTTP reply. */
  async request(query, variables = {}) {
    const id = this.start(query, variables);
    const answer = () => this.messages.find((message) => message.id === id);
    await expect.poll(answer).toBeDefined();
    const { type, payload } = answer();
    return type === "error" ? { errors: payload } : payload;
  }

  /** The changes pushed so far. */
  get pushed() {
    return this.messages.flatMap(({ payload }) => payload?.data?.availabilityChanged ?? []);
  }
}

export function codeOf({ errors }) {
  return errors?.[0].extensions.code;
}

/** Each way to send an operation, for rules that must hold alike on both. */
export const TRANSPORTS = [
  ["HTTP", (client, query, variables) => client.request(query, variables)],
  [
    "a socket",
    async (client, query, variables) => (await client.openSocket()).request(query, variables),
  ],
];
