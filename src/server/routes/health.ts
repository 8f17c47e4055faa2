import type { FastifyInstance } from "fastify";
import pTimeout from "p-timeout";
import { ServiceError } from "../../base/errors.js";
import type { Database } from "../../store/connection/database.js";
import { readHead } from "../../store/log/read-changes.js";

const READY_TIMEOUT_MS = 2_000;

/** Rejects where the database does not answer. */
export type Probe = () => Promise<unknown>;

/** The health routes take no credentials, so a crowd of callers shares one read. */
export function createProbe(database: Database): Probe {
  let reading: Promise<unknown> | null = null;
  return () => {
    reading ??= pTimeout(readHead(database), {
      milliseconds: READY_TIMEOUT_MS,
      message: new ServiceError("UNAVAILABLE", "The database does not answer."),
    }).finally(() => {
      reading = null;
    });
    return reading;
  };
}

/** `/healthz` says that the process answers, and `/readyz` that its database does too. */
export function addHealthRoutes(server: FastifyInstance, probe: Probe): void {
  server.get("/healthz", async () => ({ status: "ok" }));
  server.get("/readyz", async () => {
    await probe();
    return { status: "ok" };
  });
}
