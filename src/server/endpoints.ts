import type { Context } from "../api/full/context.js";
import { schema } from "../api/full/schema.js";
import { Grants } from "../api/grants.js";
import { Admission } from "../api/operations/documents.js";
import type { Endpoint } from "../api/operations/endpoint.js";
import type { Services } from "../api/services.js";
import type { StorefrontContext } from "../api/storefront/resolver.js";
import { storefrontSchema } from "../api/storefront/schema.js";
import { toSubgraph } from "../api/storefront/subgraph.js";

export const STOREFRONT_PREFIX = "/storefront/";

/** Every GraphQL address of the service, by its path. */
export function createEndpoints(services: Services): ReadonlyMap<string, Endpoint> {
  const api: Endpoint = {
    admission: new Admission(schema),
    audience: "restricted",
    createContext: ({ caller, ...operation }): Context => ({
      ...operation,
      grants: new Grants(services, caller, operation.meter),
      now: services.now,
    }),
  };
  const endpoints = new Map([["/graphql", api]]);

  // Channels with one schema share their documents, so more channels take no more memory.
  const admissions = new Map<string, Admission>();
  for (const channel of services.storefront.channels) {
    const { entity, isPublic } = channel;
    const admission =
      admissions.get(JSON.stringify(entity)) ??
      new Admission(entity ? toSubgraph(storefrontSchema, entity) : storefrontSchema);
    admissions.set(JSON.stringify(entity), admission);
    endpoints.set(STOREFRONT_PREFIX + channel.name, {
      admission,
      audience: isPublic ? "public" : "restricted",
      caching: { maxAgeSeconds: isPublic ? channel.cacheSeconds : null },
      createContext: ({ caller, reply, client, meter }): StorefrontContext => ({
        channel: new Grants(services, caller, meter).channel(channel),
        reply,
        client,
      }),
    });
  }
  return endpoints;
}
