import "reflect-metadata";
import type { GraphQLSchema } from "graphql";
import { buildSchemaSync, type PubSub } from "type-graphql";
import { AdminResolver } from "./resolvers/admin.js";
import { AvailabilityResolver } from "./resolvers/availability.js";
import { ChangesResolver } from "./resolvers/changes.js";
import { IngestResolver } from "./resolvers/ingest.js";
import { ProductsResolver } from "./resolvers/products.js";
import { RetireResolver } from "./resolvers/retire.js";
import { WindowResolver } from "./types/window.js";

export const schema: GraphQLSchema = buildSchemaSync({
  resolvers: [
    AvailabilityResolver,
    ProductsResolver,
    ChangesResolver,
    IngestResolver,
    AdminResolver,
    RetireResolver,
    WindowResolver,
  ],
  // type-graphql asks for one, but the only subscription reads the change log.
  pubSub: {} as PubSub,
});
