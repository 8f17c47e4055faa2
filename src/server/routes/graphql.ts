import {
  ApolloServer,
  type ApolloServerOptions,
  type ApolloServerPlugin,
  type GraphQLRequestListener,
  HeaderMap,
} from "@apollo/server";
import {
  ApolloServerPluginCacheControlDisabled,
  ApolloServerPluginInlineTraceDisabled,
  ApolloServerPluginLandingPageDisabled,
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from "@apollo/server/plugin/disabled";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { locatedError } from "graphql";
import type { Logger } from "pino";
import type { CompiledOperations } from "../../api/operations/compiled-operations.js";
import type { Checked, GraphQLRequest, ValidRequest } from "../../api/operations/documents.js";
import type { Endpoint } from "../../api/operations/endpoint.js";
import { hasCode, ServiceError } from "../../base/errors.js";
import { requestSpan } from "../../base/spans.js";
import { isObject } from "../../events/json.js";
import { decodeJson } from "../../events/raw-event.js";
import { SMALL_REQUEST_BYTES } from "../../overload/admitted-request.js";
import { COST } from "../../overload/cost.js";
import { hasTime, turn } from "../../overload/scheduler.js";
import { STOREFRONT_PREFIX } from "../endpoints.js";
import { EventStreams } from "../sse/event-streams.js";
import { acceptsEvents, acceptsOnlyEvents, replyWithEvents } from "../sse/protocol.js";
import { describeOperation } from "../tracing/request-spans.js";
import type { Transport } from "../transport.js";
import {
  cacheControlPlugin,
  PERSISTED_QUERY_MISS,
  persistedHashOf,
  revalidate,
  viewOfDocuments,
} from "./caching.js";

type Handler = (request: FastifyRequest, reply: FastifyReply) => Promise<unknown>;

/** What Apollo carries for one request. Resolvers get the rest of it. */
type ApolloContext = Pick<ValidRequest, "variables">;

const GRAPHQL_RESPONSE = /^application\/graphql-response\+json/;

/** Serves each endpoint's queries and mutations over HTTP, through Apollo Server, and its event streams. */
export function addGraphQLRoutes(server: FastifyInstance, transport: Transport, log: Logger): void {
  const streams = new EventStreams(transport);
  server.addHook("preClose", async () => streams.close());
  const handlers = new WeakMap<Endpoint, Handler>();
  const handler: Handler = (request, reply) => {
    const endpoint = request.endpoint as Endpoint;
    if (!handlers.has(endpoint))
      handlers.set(endpoint, createHandler(endpoint, transport, streams, log));
    return (handlers.get(endpoint) as Handler)(request, reply);
  };
  for (const url of ["/graphql", `${STOREFRONT_PREFIX}:channel`]) {
    server.route({ method: ["GET", "POST"], url, handler });
  }
}

function createHandler(
  endpoint: Endpoint,
  transport: Transport,
  streams: EventStreams,
  log: Logger,
): Handler {
  const { caching, createContext } = endpoint;
  const apollo = new ApolloServer<ApolloContext>({
    ...apolloOptions(endpoint, transport),
    logger: log,
    formatError: (_formatted, error) => transport.formatError(error),
  });
  // Requests wait for it. With these options it holds no timer or handler, and so needs no stop.
  apollo.startInBackgroundHandlingStartupErrorsByLoggingAndFailingAllRequests();

  return async (request, reply) => {
    const { caller, admitted } = request;
    const { bodyBytes, meter } = admitted;
    if (bodyBytes > SMALL_REQUEST_BYTES) await admitted.waitToParse().then(() => turn("bulk"));
    else if (!hasTime("request")) await turn("request");
    // First, so that a caller who may not use the endpoint is told nothing else.
    const context = createContext({ caller, request: admitted, paceRead: (read) => read() });
    await meter.charge((bodyBytes + request.url.length) * COST.byte);
    const asEvents = acceptsOnlyEvents(request);
    const checked = asEvents ? checkForEvents(request, endpoint) : check(request, endpoint);
    // Not left to Apollo: another request may bring the text meanwhile, and this one would run unchecked.
    if (checked === "unknown hash") {
      return asEvents ? replyWithEvents(reply, PERSISTED_QUERY_MISS) : PERSISTED_QUERY_MISS;
    }
    // Apollo would parse and validate the document again, and with no limits.
    if (checked && "errors" in checked) {
      const result = { errors: checked.errors.map(transport.formatError) };
      if (asEvents) return replyWithEvents(reply, result);
      const type = GRAPHQL_RESPONSE.exec(request.headers.accept ?? "")?.[0] ?? "application/json";
      reply.code(400).type(type);
      return result;
    }
    if (checked?.valid.cost) await meter.charge(checked.valid.cost);
    if (checked?.streamed) {
      return streams.serve(request, reply, checked.streamed, checked.valid.document);
    }

    if (asEvents) request.headers.accept = "application/json";
    const variables = checked?.variables;
    const body = await execute(apollo, request, reply, Object.assign(context, { variables }));
    if (asEvents) return replyWithEvents(reply, body);
    return caching ? revalidate(request, reply, body) : body;
  };
}

async function execute(
  apollo: ApolloServer<ApolloContext>,
  request: FastifyRequest,
  reply: FastifyReply,
  context: ApolloContext,
): Promise<string> {
  const { method, url } = request;
  const headers = new HeaderMap();
  for (const [name, value] of Object.entries(request.headers)) headers.set(name, String(value));
  const search = method === "POST" ? "" : searchOf(url);
  const response = await apollo.executeHTTPGraphQLRequest({
    httpGraphQLRequest: { method, headers, search, body: request.body },
    context: async () => context,
  });
  for (const [name, value] of response.headers) reply.header(name, value);
  reply.code(response.status ?? 200);
  // No schema here has @defer or @stream.
  return (response.body as { string: string }).string;
}

function searchOf(url: string): string {
  return new URL(url, "http://localhost").search;
}

function apolloOptions(
  { documents, caching }: Endpoint,
  transport: Transport,
): ApolloServerOptions<ApolloContext> {
  return {
    schema: documents.schema,
    // Stated, so that NODE_ENV changes nothing.
    introspection: true,
    includeStacktraceInErrorResponses: false,
    stopOnTerminationSignals: false,
    // Apollo finds each document parsed and validated, and keeps no second copy of it.
    documentStore: viewOfDocuments(documents, "document"),
    persistedQueries: caching ? { cache: viewOfDocuments(documents, "query") } : false,
    // An endpoint that can be cached has no mutations, so a forged request can do nothing.
    csrfPrevention: !caching,
    plugins: [
      compiledOperationsPlugin(documents.compiled, transport),
      ...(caching ? [cacheControlPlugin(caching.maxAgeSeconds)] : []),
      ApolloServerPluginCacheControlDisabled(),
      ApolloServerPluginInlineTraceDisabled(),
      ApolloServerPluginLandingPageDisabled(),
      ApolloServerPluginSchemaReportingDisabled(),
      ApolloServerPluginUsageReportingDisabled(),
    ],
  };
}

/** Answers in Apollo's place where the operation has been compiled. */
function compiledOperationsPlugin(
  compiled: CompiledOperations,
  { formatError }: Transport,
): ApolloServerPlugin<ApolloContext> {
  const listener: GraphQLRequestListener<ApolloContext> = {
    async responseForOperation({ document, operation, contextValue: context }) {
      requestSpan()?.annotate(describeOperation(operation));
      const result =
        operation &&
        (await compiled.execute({ document, operation, variables: context.variables, context }));
      if (!result) {
        // It may be long, as introspection is, so it does not run in step with its cohort.
        await turn("request");
        return null;
      }
      const singleResult = { data: result.data, errors: result.errors?.map(formatError) };
      return { http: { headers: new HeaderMap() }, body: { kind: "single", singleResult } };
    },
  };
  return { requestDidStart: async () => listener };
}

/** Null where a request has no document, which Apollo refuses. `streamed` is for an event stream. */
type CheckedRequest = (Checked & { streamed?: GraphQLRequest }) | "unknown hash" | null;

/** The protocol has a request that can never run get its error as an event. */
function checkForEvents(request: FastifyRequest, endpoint: Endpoint): CheckedRequest {
  try {
    return check(request, endpoint);
  } catch (error) {
    if (!(error instanceof ServiceError) || hasCode(error, "UNAVAILABLE")) throw error;
    return { errors: [locatedError(error, undefined)] };
  }
}

/** Parses the request and applies the limits. */
function check(request: FastifyRequest, { documents, caching }: Endpoint): CheckedRequest {
  const parameters = request.method === "POST" ? parseBody(request) : parseSearch(request);
  if (!isObject(parameters)) return null;
  const { operationName, variables, extensions } = parameters;
  const sent = parameters.query;
  const hash = caching && typeof sent !== "string" ? persistedHashOf(extensions) : null;
  const query = hash === null ? sent : documents.find(hash)?.query;
  if (hash !== null && !query) return "unknown hash";
  if (typeof query !== "string" || !query) return null;
  const asked = {
    query,
    operationName: typeof operationName === "string" ? operationName : null,
    variables: isObject(variables) ? variables : null,
  };
  const checked = documents.check(asked);
  if ("errors" in checked) return checked;
  // A subscription that takes no events fails at once, and holds no more than a query.
  const isSubscription = checked.operation === "subscription";
  const operation = isSubscription && !acceptsEvents(request) ? "query" : checked.operation;
  request.admitted.reserveParsed({ value: parameters, document: checked.valid, operation });
  return operation === "subscription" ? { ...checked, streamed: asked } : checked;
}

function parseBody(request: FastifyRequest): unknown {
  const bytes = request.body as Buffer | undefined;
  if (!bytes || !/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    const error = new Error("Send a body with the content type application/json.");
    throw Object.assign(error, { statusCode: bytes ? 415 : 400 });
  }
  const { value, problem } = decodeJson(bytes);
  if (problem) throw new ServiceError("BAD_USER_INPUT", `The body is ${problem.reason}`);
  request.body = value;
  return value;
}

/** Reads the URL as Apollo does, so that both see the same document. */
function parseSearch(request: FastifyRequest): unknown {
  const search = Object.fromEntries(new URLSearchParams(searchOf(request.url)));
  const json = (name: string): unknown => decodeJson(Buffer.from(search[name] ?? "null")).value;
  return { ...search, variables: json("variables"), extensions: json("extensions") };
}
