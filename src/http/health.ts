import type { FastifyInstance } from "fastify";
import pTimeout from "p-timeout";
import { ServiceError } from "../errors.js";
import type { Database } from "../store/database.js";
import { readHead } from "../store/read-head.js";

const READY_TIMEOUT_MS = 2_000;

/** `/healthz` says that the process answers, and `/readyz` that its database does too. */
export function addHealthRoutes(server: FastifyInstance, database: Database): void {
  // These routes take no credentials, so a crowd of callers shares one probe.
  let probe: Promise<unknown> | null = null;

  server.get("/healthz", async () => ({ status: "ok" }));
  server.get("/readyz", async () => {
    probe ??= pTimeout(readHead(database), {
      milliseconds: READY_TIMEOUT_MS,
      message: new ServiceError("UNAVAILABLE", "The database does not answer."),
    }).finally(() => {
      probe = null;
    });
    await probe;
    return { status: "ok" };
  });
}
