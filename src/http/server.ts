import { lookup } from "node:dns/promises";
import type { AddressInfo } from "node:net";
import cors from "@fastify/cors";
import Fastify, { type FastifyInstance, type FastifyReply } from "fastify";
import type { Logger } from "pino";
import { hasCode, messageOf, ServiceError, StartupError } from "../errors.js";
import type { Services } from "../graphql/context.js";
import { type Caller, requireRole } from "../roles.js";
import type { Database } from "../store/database.js";
import { Access, type AccessOptions } from "./access.js";
import { errorReply } from "./error-reply.js";
import { addGraphQLRoute } from "./graphql-route.js";
import { addHealthRoutes } from "./health.js";
import { trackIdleConnections } from "./idle-connections.js";
import { WebSocketAwareMessage } from "./incoming-message.js";
import { createMetrics } from "./metrics.js";
import { addPages } from "./pages.js";
import { readBody } from "./request-body.js";
import { SocketServer } from "./socket-server.js";
import { addWebhook } from "./webhook.js";

declare module "fastify" {
  interface FastifyRequest {
    caller: Caller;
    bodyBytes: number;
  }
}

export interface ServerOptions {
  host: string;
  port: number;
  access: AccessOptions;
  maxSockets: number;
  /** Whether to serve the board and GraphiQL. */
  pages: boolean;
}

export interface Server {
  url: string;
  /** Answers the requests in flight, and closes every connection. */
  close(): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 120_000;
/** How long a stop waits for a client that is slow to send its request or to read the answer. */
const STOP_GRACE_MS = 20_000;
const PROBE_ROUTES = new Set<unknown>(["/healthz", "/readyz"]);

export async function startServer(
  options: ServerOptions,
  services: Services,
  probed: Database,
  log: Logger,
): Promise<Server> {
  const access = new Access(options.access);
  const sockets = new SocketServer(services, access, options.maxSockets, log);
  const server = await createServer(access, log);
  sockets.attachTo(server.server);

  if (options.pages) await addPages(server);
  await addGraphQLRoute(server, services, log);
  addWebhook(server, services.ingestor);
  addHealthRoutes(server, probed);
  const metrics = createMetrics(services, () => sockets.openSockets);
  server.get("/metrics", async (request, reply) => {
    requireRole(request.caller, "admin");
    return reply.type(metrics.contentType).send(await metrics.metrics());
  });

  const closeIdle = trackIdleConnections(server.server);
  const close = async (): Promise<void> => {
    // A connection that was busy when the stop began would stay open until its keep-alive ends.
    const sweep = setInterval(closeIdle, 50);
    const grace = setTimeout(() => server.server.closeAllConnections(), STOP_GRACE_MS);
    await Promise.all([server.close(), sockets.close()]);
    clearInterval(sweep);
    clearTimeout(grace);
  };
  try {
    return { url: await listen(server, options), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A server with what all routes share: access, body limits, and errors in JSON. */
async function createServer(access: Access, log: Logger): Promise<FastifyInstance> {
  const sendError = (error: unknown, _request: unknown, reply: FastifyReply): FastifyReply => {
    const { status, headers, body } = errorReply(error, log);
    return reply.code(status).headers(headers).type("application/json").send(body);
  };
  const server = Fastify({
    http: { IncomingMessage: WebSocketAwareMessage },
    requestTimeout: REQUEST_TIMEOUT_MS,
    return503OnClosing: false,
    frameworkErrors: sendError,
  });
  server.setErrorHandler(sendError);
  server.setNotFoundHandler(() => {
    throw Object.assign(new Error("There is no such route."), { statusCode: 404 });
  });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser("*", readBody);

  await server.register(cors, {
    origin: (origin, answer) => answer(null, origin !== undefined && access.allowsOrigin(origin)),
    methods: ["GET", "POST"],
    exposedHeaders: ["retry-after"],
    maxAge: 3_600,
  });

  let stopping = false;
  server.addHook("preClose", async () => {
    stopping = true;
  });
  server.decorateRequest("caller");
  server.decorateRequest("bodyBytes", 0);
  server.addHook("onRequest", async (request) => {
    if (stopping) throw new ServiceError("UNAVAILABLE", "The service is stopping.");
    if (PROBE_ROUTES.has(request.routeOptions.url)) return;
    access.checkOrigin(request.raw);
    request.caller = await access.identify(request.raw, request.headers.authorization);
  });
  return server;
}

async function listen(server: FastifyInstance, { host, port }: ServerOptions): Promise<string> {
  await server.ready();
  try {
    // Given a name, Fastify would open a second server, which takes no sockets.
    await server.listen({ host: (await lookup(host)).address, port, backlog: 4_096 });
  } catch (error) {
    throw new StartupError(
      hasCode(error, "EADDRINUSE")
        ? `Port ${port} on ${host} is already in use. Stop what is using it, or set PORT.`
        : `Cannot listen on port ${port} of ${host}: ${messageOf(error)}`,
    );
  }
  const bound = server.server.address() as AddressInfo;
  return `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`;
}
