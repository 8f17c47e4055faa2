import { Grants } from "../grants/grants.js";
import { Admission } from "../graphql/admission.js";
import type { Context } from "../graphql/context.js";
import type { Endpoint } from "../graphql/endpoint.js";
import { schema } from "../graphql/schema.js";
import type { Services } from "../services.js";
import type { StorefrontContext } from "../storefront/graphql/resolver.js";
import { storefrontSchema } from "../storefront/graphql/schema.js";
import { toSubgraph } from "../storefront/graphql/subgraph.js";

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
