import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { defer, scratchFolder } from "./cleanup.js";

export const SECRET = `whsec_${randomBytes(32).toString("base64")}`;

/** In place of the webhooks' fixed times. */
export const QUICK = { pollMs: 20, standbyMs: 50, firstRetryMs: 20, maxRetryMs: 160 };

/** The settings for a config file with these webhooks, which all use SECRET. */
export function webhookSettings(webhooks, rest = {}) {
  const CONFIG_FILE = join(scratchFolder(), "config.json");
  const entries = Object.entries(webhooks).map(([name, webhook]) => [
    name,
    { secretEnv: "HOOK_SECRET", ...webhook },
  ]);
  writeFileSync(CONFIG_FILE, JSON.stringify({ webhooks: Object.fromEntries(entries), ...rest }));
  return { CONFIG_FILE, HOOK_SECRET: SECRET };
}

/** A receiver on loopback. `answer` replies to each request once its signature is verified. */
export async function startReceiver(port = 0) {
  const accept = (response) => response.writeHead(204).end();
  const receiver = {
    url: "",
    requests: [],
    connections: 0,
    answer: accept,
    accept: () => Object.assign(receiver, { answer: accept }),
    refuse: () => Object.assign(receiver, { answer: (reply) => reply.writeHead(500).end() }),
    /** Leaves each request open, for the test to answer through its `response`. */
    hang: () => Object.assign(receiver, { answer: () => {} }),
    /** The changes of each message, counted once as a receiver would. */
    changes: () =>
      [...new Map(receiver.requests.map(({ id, data }) => [id, data])).values()].flatMap(
        ({ changes = [] }) => changes,
      ),
    quantities: () => receiver.changes().map(({ availability }) => availability.sellableQuantity),
    /** Resolves with the requests, once there are at least `count`. */
    async received(count) {
      await expect.poll(() => receiver.requests.length).toBeGreaterThanOrEqual(count);
      return receiver.requests;
    },
  };
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    const { headers, url } = request;
    const message = new Webhook(SECRET).verify(body, headers);
    const id = headers["webhook-id"];
    const at = Date.now();
    receiver.requests.push({ ...message, id, body: String(body), headers, url, at, response });
    receiver.answer(response);
  });
  server.on("connection", () => receiver.connections++);
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${server.address().port}/hook`;
  return receiver;
}

export async function webhookStatus(client, name) {
  const { webhooks } = await client.query(
    "{ status { webhooks { name lastDeliveredAt behindSeconds lastError } } }",
  );
  return webhooks.find((webhook) => webhook.name === name);
}

/** Resolves once the webhook's saved cursor is at the head of the log. */
export function caughtUp(client, name) {
  return expect.poll(async () => (await webhookStatus(client, name)).behindSeconds).toBe(0);
}
