import { dirname } from "node:path";
import type { Channel } from "../../domain/channel/channel.js";
import type { Environment } from "../environment.js";
import { channelsSchema, defaultChannel } from "./channels.js";
import { section } from "./values.js";
import { type WebhookOptions, webhooksSchema } from "./webhooks.js";
import { readYamlFile } from "./yaml-file.js";

export interface Config {
  /** Never empty. */
  channels: Channel[];
  webhooks: WebhookOptions[];
}

export interface ConfigOptions {
  /** Where the secrets of webhooks are looked up. */
  environment: Environment;
  /** Whether a credential can be bound to a tenant, so that each channel must name its own. */
  tenantsAreBound: boolean;
}

/** Reads CONFIG_FILE and the stores files that it names. Any fault in them is a StartupError. */
export function readConfigFile(path: string | undefined, options: ConfigOptions): Config {
  if (path === undefined) return { channels: [defaultChannel()], webhooks: [] };
  const { channels, webhooks } = readYamlFile(
    path,
    section({
      channels: channelsSchema(dirname(path), options.tenantsAreBound),
      webhooks: webhooksSchema(options.environment),
    }),
  );
  return { channels: channels.length > 0 ? channels : [defaultChannel()], webhooks };
}
