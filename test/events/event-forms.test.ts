// The forms in which producers and pipelines send an event, on each route that can carry them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { parseJson } from "../../src/events/long-integers.js";
import { scratchFolder } from "../support/cleanup.js";
import { INGEST } from "../support/client.js";
import { embeddedDatabase } from "../support/databases.js";
import { jsonLines, newProduct, nodeEvent, range } from "../support/events.js";
import { startMockCluster } from "../support/kafka.js";
import { runCommand } from "../support/process.js";
import { startService } from "../support/service.js";

const TOPIC = "forms";
/** The schema id holds a line feed and an opening brace. */
const CONFLUENT_PREFIX = Buffer.from([0, 0, 0, 0x0a, 0x7b]);

let service;
let cluster;
const now = Date.now();
beforeAll(async () => {
  cluster = process.env.TEST_KCAT && (await startMockCluster());
  const kafka = cluster && { KAFKA_BROKERS: cluster.address, KAFKA_TOPICS: TOPIC };
  service = await startService({ ...(await embeddedDatabase()), ...kafka }, () => now);
});

const json = JSON.stringify;
const base64 = (text) => Buffer.from(text).toString("base64");
const inConnect = (payload) => `{"schema":{"type":"struct"},"payload":${payload}}`;
const envelope = (member) => `{"type":"productAvailability.v2",${member}}`;

/** JSON.stringify cannot write a long integer, so `data` is put together as text. */
const FORMS = [
  (data) => envelope(`"data":${data}`),
  (data) => envelope(`"data":${json(data)}`),
  (data) => envelope(`"data_base64":"${base64(data)}"`),
  (data) => json(envelope(`"data":${data}`)),
  (data) => inConnect(envelope(`"data":${data}`)),
  (data) => inConnect(json(envelope(`"data":${data}`))),
];

let longId = 2n ** 60n;
const dataOf = (id) =>
  json(nodeEvent("ID", 1, "7E+0", { itemAttributes: { ean: ["LONG", 2 ** 53 - 1] } }).data)
    .replace('"ID"', id)
    .replace('"LONG"', "-9007199254740993");

async function expectStored(ids) {
  const query = `query ($ids: [String!]) { nodeAvailability(productIds: $ids) {
    items { productId sellableQuantity itemAttributes } } }`;
  const itemAttributes = { ean: ["-9007199254740993", 2 ** 53 - 1] };
  await expect
    .poll(async () => (await service.query(query, { ids })).items, { timeout: 30_000 })
    .toEqual(ids.map((productId) => ({ productId, sellableQuantity: 7, itemAttributes })));
}

async function replay(bodies) {
  const ids = [];
  for (const body of bodies) {
    const [{ id }] = await service.sql(
      `INSERT INTO dead_letter (cause, fingerprint, origin, reason, body, received_at)
        VALUES ('', md5($1), 'earlier', 'refused', decode($1, 'base64'), now()) RETURNING id`,
      base64(body),
    );
    ids.push(String(id));
  }
  await service.query(`mutation { replayDeadLetters(ids: ${json(ids)}) { accepted } }`);
}

const request = (events) => `{"query":${json(INGEST)},"variables":{"events":[${events}]}}`;
const prefixed = (event) => Buffer.concat([CONFLUENT_PREFIX, Buffer.from(event)]);
const toKafka = (values) =>
  cluster.send(
    TOPIC,
    values.map((value) => ({ value })),
  );

const ROUTES = {
  "the inbox": (events) => writeFileSync(service.inbox("forms.json"), events.join("\n")),
  import: (events) => {
    const path = join(scratchFolder(), "forms.json");
    writeFileSync(path, events.join("\n"));
    return runCommand(["import", path, "--url", service.url], {}).exited;
  },
  "the events endpoint": (events) => service.post("/events", events.join("\n")),
  "a mutation over HTTP": (events) => service.post("/graphql", request(events)),
  "a mutation over a socket": async (events) =>
    (await service.openSocket()).ws.send(
      `{"type":"subscribe","id":"1","payload":${request(events)}}`,
    ),
  "a mutation's literals": (events) =>
    service.query(
      `mutation { ingestEvents(events: [${events.join().replace(/"(\w+)":/g, "$1:")}]) { accepted } }`,
    ),
  "a replay": replay,
  "a replay, behind Confluent's prefix": (events) => replay(events.map(prefixed)),
  ...(process.env.TEST_KCAT && {
    Kafka: toKafka,
    "Kafka, behind Confluent's prefix": (events) => toKafka(events.map(prefixed)),
  }),
};

test.each(Object.entries(ROUTES))(
  "wrapped events and long integers arrive whole through %s",
  async (_route, send) => {
    const ids = FORMS.map(() => String(++longId));
    await send(FORMS.map((form, index) => form(dataOf(ids[index]))));
    await expectStored(ids);
    expect(await service.deadLetters()).toEqual([]);
  },
);

test("with ce- headers, the body may be wrapped data or a wrapped whole event", async () => {
  const forms = [json, inConnect, ...FORMS];
  const ids = forms.map(() => String(++longId));
  const body = forms.map((form, index) => form(dataOf(ids[index]))).join("\n");
  await service.post("/events", body, { "ce-type": "productAvailability.v2" });
  await expectStored(ids);
});

describe("long integers", () => {
  test("one in a quantity is refused, and named with all its digits", async () => {
    const event = json(nodeEvent("X", 1, "LONG")).replace('"LONG"', "9007199254740993");
    const { data } = await (await service.post("/graphql", request([event]))).json();
    expect(data.ingestEvents.results[0].reason).toBe(
      'data.currentAvailability.availableQuantity must be within ±2^53, but is "9007199254740993"',
    );
  });

  test("nothing else in a JSON text changes", () => {
    const text = fc.string({ unit: fc.constantFrom('"', "\\", " ", ":", "12345678901234567890") });
    const others =
      "0.12345678901234567890,12345678901234567.5,12345678901234567e2,1e-1234567890123456";
    const property = fc.property(text, fc.bigInt(-(2n ** 55n), 2n ** 55n), (string, integer) => {
      const kept = Number.isSafeInteger(Number(integer)) ? Number(integer) : String(integer);
      expect(parseJson(`{${json(string)}:[${json(string)}, ${integer},${others}]}`)).toEqual({
        [string]: [string, kept, ...JSON.parse(`[${others}]`)],
      });
    });
    fc.assert(property, { seed: 53, numRuns: 500 });
    expect(() => parseJson("{12345678901234567890:1}")).toThrow(SyntaxError);
  });
});

test.skipIf(!process.env.TEST_KCAT)(
  "a Kafka value's gzip is read across padding, and what follows it is a dead letter",
  async () => {
    const ids = range(2).map(newProduct);
    const members = ids.flatMap((id) => [
      gzipSync(jsonLines([nodeEvent(id, 1, 4)])),
      Buffer.alloc(8),
    ]);
    await toKafka([Buffer.concat([...members, Buffer.from("more")])]);
    await expect
      .poll(() => service.deadLetters())
      .toMatchObject([{ reason: expect.stringContaining("followed by other data") }]);
    expect(await Promise.all(ids.map((id) => service.quantity(id)))).toEqual([4, 4]);
  },
);
