import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { expect } from "vitest";
import { defer } from "./cleanup.js";
import { connect } from "./databases.js";

/** The bytes in each budget that holds any. */
export function held(service) {
  const budgets = Object.entries(service.app.services.admission.budgets);
  return Object.fromEntries(budgets.flatMap(([name, { used }]) => (used ? [[name, used]] : [])));
}

export function expectNothingHeld(service) {
  return expect.poll(() => held(service)).toEqual({});
}

/** Takes all but `left` bytes of a budget, as other clients would. */
export function occupy(service, name, left = 0) {
  const budget = service.app.services.admission.budgets[name];
  const reservation = budget.reserve();
  reservation.resize(budget.capacity - budget.used - left);
  defer(() => reservation.release());
  return reservation;
}

/** Keeps a lock in an open transaction, and returns the function that ends it. */
export async function lock(url, statement) {
  const blocker = await connect(url);
  defer(() => blocker.end());
  await blocker.query(`BEGIN; ${statement}`);
  return () => blocker.query("COMMIT");
}

/** A TCP connection to the service, for what no HTTP client would do. */
export async function openConnection({ url }) {
  const socket = connectTcp(new URL(url).port, "127.0.0.1");
  defer(() => socket.destroy());
  const connection = {
    socket,
    text: "",
    errors: [],
    closed: new Promise((resolve) => socket.once("close", resolve)),
    /** Sends the head of a POST, and as much of its body as is given. */
    post(path, headers, body = "") {
      const all = { host: "localhost", "content-type": "application/json", ...headers };
      const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.write(`POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n${body}`);
      return connection;
    },
    statuses: () => [...connection.text.matchAll(/HTTP\/1\.1 (\d+)/g)].map((line) => +line[1]),
  };
  socket.on("error", (error) => connection.errors.push(error.code));
  socket.on("data", (data) => {
    connection.text += data;
  });
  await once(socket, "connect");
  return connection;
}
