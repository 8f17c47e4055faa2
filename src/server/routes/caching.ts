/** What lets browsers and CDNs cache an endpoint: plain GETs, persisted queries and validators. */
import { hash } from "node:crypto";
import type {
  ApolloServerPlugin,
  BaseContext,
  GraphQLRequestContextWillSendResponse,
} from "@apollo/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Documents, ValidDocument } from "../../api/operations/documents.js";
import { isObject } from "../../events/json.js";

const SHA256_LENGTH = 64;

type SendContext = GraphQLRequestContextWillSendResponse<BaseContext>;

interface ReadOnlyCache<Value> {
  get(key: string): Promise<Value | undefined>;
  set(): Promise<void>;
  delete(): Promise<void>;
}

/** Shows Apollo the valid documents, by a key that ends with their hash. It can add none. */
export function viewOfDocuments<Field extends "query" | "document">(
  documents: Documents,
  field: Field,
): ReadOnlyCache<ValidDocument[Field]> {
  return {
    get: async (key) => documents.find(key.slice(-SHA256_LENGTH))?.[field],
    set: async () => {},
    delete: async () => {},
  };
}

/** How a client learns to send the whole text. The message and the code are the protocol's. */
export const PERSISTED_QUERY_MISS = {
  errors: [
    { message: "PersistedQueryNotFound", extensions: { code: "PERSISTED_QUERY_NOT_FOUND" } },
  ],
};

/** The hash by which a request names its document, in the form that Apollo would look up. */
export function persistedHashOf(extensions: unknown): string | null {
  const persisted = isObject(extensions) ? extensions.persistedQuery : undefined;
  return isObject(persisted) ? String(persisted.sha256Hash).slice(-SHA256_LENGTH) : null;
}

/** Only a GET with no errors may be kept, and only where there is a `maxAgeSeconds`. */
export function cacheControlPlugin(maxAgeSeconds: number | null): ApolloServerPlugin {
  const listener = {
    async willSendResponse({ request, response }: SendContext): Promise<void> {
      const errors = response.body.kind !== "single" || response.body.singleResult.errors;
      const mayBeKept = maxAgeSeconds !== null && request.http?.method === "GET" && !errors;
      const policy = mayBeKept ? `public, max-age=${maxAgeSeconds}` : "no-store";
      response.http.headers.set("cache-control", policy);
    },
  };
  return { requestDidStart: async () => listener };
}

/** Gives a reply that may be kept its ETag, and leaves out the body where the client has it. */
export function revalidate(request: FastifyRequest, reply: FastifyReply, body: unknown): unknown {
  const mayBeKept = String(reply.getHeader("cache-control")).startsWith("public");
  if (!mayBeKept || typeof body !== "string") return body;
  const etag = `"${hash("sha256", `${reply.getHeader("content-type")}${body}`, "base64url").slice(0, 22)}"`;
  // The content type follows Accept, and a browser's own navigation gets GraphiQL.
  reply.header("etag", etag).header("vary", "accept");
  const known = request.headers["if-none-match"] ?? "";
  return known.includes(etag) || known === "*" ? reply.code(304).send() : body;
}
