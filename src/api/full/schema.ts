import "reflect-metadata";
import type { GraphQLSchema } from "graphql";
import { buildSchemaSync, type PubSub } from "type-graphql";
import { AdminResolver } from "./resolvers/admin.js";
import { AvailabilityResolver } from "./resolvers/availability.js";
import { ChangesResolver } from "./resolvers/changes.js";
import { ChannelAnswersResolver } from "./resolvers/channel-answers.js";
import { ChannelsResolver } from "./resolvers/channels.js";
import { IdsResolver } from "./resolvers/ids.js";
import { IngestResolver } from "./resolvers/ingest.js";
import { RetireResolver } from "./resolvers/retire.js";
import { VariantsResolver } from "./resolvers/variants.js";
import { WindowResolver } from "./types/window.js";

export const schema: GraphQLSchema = buildSchemaSync({
  resolvers: [
    AvailabilityResolver,
    IdsResolver,
    ChangesResolver,
    ChannelsResolver,
    ChannelAnswersResolver,
    IngestResolver,
    VariantsResolver,
    AdminResolver,
    RetireResolver,
    WindowResolver,
  ],
  // type-graphql asks for one, but each subscription has its own source.
  pubSub: {} as PubSub,
});
