import { ApolloServer } from "@apollo/server";
import {
  ApolloServerPluginCacheControlDisabled,
  ApolloServerPluginInlineTraceDisabled,
  ApolloServerPluginLandingPageDisabled,
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from "@apollo/server/plugin/disabled";
import { fastifyApolloHandler } from "@as-integrations/fastify";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { ServiceError } from "../errors.js";
import { isObject } from "../events/json.js";
import { decodeJson } from "../events/raw-event.js";
import { admit } from "../graphql/admission.js";
import type { Context, Services } from "../graphql/context.js";
import { formatError } from "../graphql/format-error.js";
import { schema } from "../graphql/schema.js";

/** Serves queries and mutations over HTTP, through Apollo Server. */
export async function addGraphQLRoute(
  server: FastifyInstance,
  services: Services,
  log: Logger,
): Promise<void> {
  const apollo = new ApolloServer<Context>({
    schema,
    logger: log,
    formatError: (_formatted, error) => formatError(error, log),
    // Stated, so that NODE_ENV changes nothing.
    introspection: true,
    includeStacktraceInErrorResponses: false,
    stopOnTerminationSignals: false,
    // A document that came as a hash would not pass admission.
    persistedQueries: false,
    plugins: [
      ApolloServerPluginCacheControlDisabled(),
      ApolloServerPluginInlineTraceDisabled(),
      ApolloServerPluginLandingPageDisabled(),
      ApolloServerPluginSchemaReportingDisabled(),
      ApolloServerPluginUsageReportingDisabled(),
    ],
  });
  await apollo.start();
  server.addHook("onClose", () => apollo.stop());

  const handler = fastifyApolloHandler(apollo, {
    context: async ({ caller, bodyBytes }) => ({ services, caller, requestBytes: bodyBytes }),
  });
  server.route({ method: ["GET", "POST"], url: "/graphql", preHandler: prepare, handler });
}

/** Parses the body and applies the limits. Whatever is merely malformed is Apollo's to answer. */
async function prepare(request: FastifyRequest, reply: FastifyReply): Promise<void> {
  reply.header("cache-control", "no-store");
  const parameters = request.method === "POST" ? parseBody(request) : parseSearch(request);
  if (!isObject(parameters)) return;
  const { query, operationName, variables } = parameters;
  if (typeof query !== "string") return;
  admit({
    query,
    operationName: typeof operationName === "string" ? operationName : null,
    variables: isObject(variables) ? variables : null,
  });
}

function parseBody(request: FastifyRequest): unknown {
  const bytes = request.body as Buffer | undefined;
  if (!bytes || !/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    const error = new Error("Send a body with the content type application/json.");
    throw Object.assign(error, { statusCode: bytes ? 415 : 400 });
  }
  const { value, problem } = decodeJson(bytes);
  if (problem) throw new ServiceError("BAD_USER_INPUT", `The body is ${problem}`);
  request.bodyBytes = bytes.length;
  request.body = value;
  return value;
}

/** Reads the URL as Apollo does, so that both see the same document. */
function parseSearch(request: FastifyRequest): unknown {
  const search = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  return { ...search, variables: decodeJson(Buffer.from(search.variables ?? "null")).value };
}
