import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { embeddedDatabase } from "../support/databases.js";
import { countingEvents, jsonLines, newProduct, nodeEvent } from "../support/events.js";
import { startService } from "../support/service.js";

let service;
beforeAll(async () => {
  service = await startService(await embeddedDatabase());
});

async function post(body, headers = {}) {
  const response = await service.post("/events", body, headers);
  return { status: response.status, ...(await response.json()) };
}

const type = (contentType) => ({ "content-type": contentType });

test.each([
  ["an array", JSON.stringify, {}],
  ["JSON lines", jsonLines, type("application/x-ndjson")],
  ["JSON lines, as curl labels them", jsonLines, type("application/x-www-form-urlencoded")],
  [
    "indented JSON with a BOM",
    (events) => `\ufeff${JSON.stringify(events, null, 2)}`,
    type("text/plain"),
  ],
  ["gzip", (events) => gzipSync(JSON.stringify(events)), { "content-encoding": "gzip" }],
  ["a gzip file", (events) => gzipSync(jsonLines(events)), type("application/gzip")],
  [
    "gzip members with padding between them",
    (events) =>
      Buffer.concat(events.flatMap((event) => [gzipSync(jsonLines([event])), Buffer.alloc(9)])),
    {},
  ],
  [
    "a CloudEvents batch",
    JSON.stringify,
    type("application/cloudevents-batch+json; charset=utf-8"),
  ],
])("takes %s", async (_name, encode, headers) => {
  const id = newProduct();
  expect(await post(encode(countingEvents(id, 80)), headers)).toMatchObject({
    status: 200,
    accepted: 80,
  });
  expect(await service.quantity(id)).toBe(80);
});

test("takes one CloudEvent, structured or binary", async () => {
  const event = nodeEvent(newProduct(), 1, 1);
  const structured = await post(JSON.stringify(event), type("application/cloudevents+json"));
  const headers = { "ce-specversion": "1.0", "ce-type": event.type, "ce-id": "caf%C3%A9 100%" };
  const binary = await post(JSON.stringify(event.data), headers);
  expect([...structured.results, ...binary.results]).toMatchObject([
    { outcome: "ACCEPTED" },
    { outcome: "DUPLICATE", eventId: "café 100%" },
  ]);
});

test.each([
  ['"a \\"b\\" \\\\ %C3%a9"', 'a "b" \\ é'],
  ["%22a%2520b%22", '"a%20b"'],
  ['"a" and "b"', '"a" and "b"'],
  ["%C0%A0", null],
])("the header ce-id: %s is the id %j", async (header, eventId) => {
  const { data } = nodeEvent(newProduct(), 1, 1);
  const headers = { "ce-type": '"productAvailability%2Ev2"', "ce-id": header };
  expect((await post(JSON.stringify(data), headers)).results).toMatchObject([
    { outcome: "ACCEPTED", eventId },
  ]);
});

test("answers 200 for stale and invalid events, and a redelivery adds no dead letters", async () => {
  const id = newProduct();
  const body = `${jsonLines([nodeEvent(id, 2, 2), nodeEvent(id, 1, 1), { type: "x" }])}{"cut off\n`;
  expect(await post(body)).toMatchObject({ status: 200, accepted: 1, stale: 1, invalid: 2 });
  expect(await post(body)).toMatchObject({ status: 200, duplicate: 1, stale: 1, invalid: 2 });
  expect(await service.deadLetters()).toMatchObject([
    { origin: "webhook", body: '{"type":"x"}' },
    { origin: "webhook", body: '{"cut off' },
  ]);
});

test.each(
  [
    ["[]", 0],
    ["42", 1],
    ['[null, "text"]', 2],
    [`{"type":"productAvailability.v2","data":${"[".repeat(9000)}${"]".repeat(9000)}}`, 1],
  ].map(([body, invalid]) => ({ body, invalid })),
)("JSON with $invalid values that are no events is delivered", async ({ body, invalid }) => {
  expect(await post(body)).toMatchObject({ status: 200, invalid });
});

test.each(
  [
    ["", {}, "not valid JSON"],
    ["hello", {}, "not valid JSON"],
    ['{"type": ', {}, "not valid JSON"],
    ["product,quantity\nMUG,4", {}, "CSV"],
    [Buffer.from("\ufeff{}", "utf16le"), {}, "UTF-16"],
    [gzipSync("{}").subarray(0, 12), {}, "gzip is damaged"],
    [Buffer.concat([gzipSync("{}"), Buffer.from("\0\0{}")]), {}, "followed by other data"],
    ["{}", { "content-encoding": "br" }, "not supported"],
  ].map(([body, headers, cause]) => ({ body, headers, cause })),
)("a body that is not JSON gets 400: $cause", async ({ body, headers, cause }) => {
  expect(await post(body, headers)).toMatchObject({
    status: 400,
    errors: [{ message: expect.stringContaining(cause), extensions: { code: "BAD_USER_INPUT" } }],
  });
});
