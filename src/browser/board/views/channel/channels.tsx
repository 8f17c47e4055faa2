import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { View } from "../../address.js";
import {
  CHANNEL_PROBLEMS,
  CHANNELS,
  type Channel,
  type ChannelProblems,
} from "../../queries/channel-operations.js";
import { request } from "../../queries/connection.js";
import { usePolled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { Waiting } from "../waiting.js";
import { Answers } from "./answers.js";
import { ChannelCard, isCatchingUp } from "./channel-card.js";
import { EventTrace } from "./event-trace.js";
import { Lookups } from "./lookups.js";
import { Why } from "./why.js";

const CATCHING_UP_MS = 2_000;
const CONFIG_REFUSED =
  "The config file's last edit was not loaded, so these channels are as they were before it. Operations says why.";

interface Props {
  client: Client | undefined;
  view: View;
  /** Only an admin is told. */
  isConfigRefused: boolean;
}

/** What shoppers are told, and why. */
export function Channels({ client, view: asked, isConfigRefused }: Props): JSX.Element {
  const { data: channels, failure, refresh } = usePolled(client, readChannels, {});
  const problems = usePolled(client, readProblems, {});
  const channel = channels?.find(({ name }) => !asked.channel || name === asked.channel);
  const view = { ...asked, channel: channel?.name ?? asked.channel };
  const { pickup, product, event } = view;

  useEffect(() => {
    const timer = channels?.some(isCatchingUp) ? setTimeout(refresh, CATCHING_UP_MS) : undefined;
    return () => clearTimeout(timer);
  }, [channels]);
  // The feed also tells of what no event does, such as a change of config or of variants.
  const [productChanges, setProductChanges] = useState(0);
  const onChange = (productId?: string): void => {
    refresh();
    if (productId === product) setProductChanges((count) => count + 1);
  };
  const [searches, setSearches] = useState(0);
  const searchAgain = (): void => setSearches(searches + 1);

  return (
    <div class="board channels">
      <div class="channels-main">
        <Notice>{(failure ?? problems.failure)?.message}</Notice>
        <Notice>{channels && !channel && describeMissing(asked.channel)}</Notice>
        <Notice>{isConfigRefused && CONFIG_REFUSED}</Notice>
        {!channels && !failure && <Waiting client={client} />}
        <div class="overview">
          {channels && (
            <Lookups view={view} hasChannel={channel !== undefined} onAgain={searchAgain} />
          )}
          {channels?.map((one) => (
            <ChannelCard
              key={one.name}
              channel={one}
              problems={problems.data?.find(({ name }) => name === one.name)?.problems}
              view={view}
            />
          ))}
        </div>
        {channel && <Answers client={client} channel={channel} view={view} onChange={onChange} />}
      </div>
      {event && (
        <EventTrace
          key={event}
          client={client}
          view={view}
          attempt={searches}
          onAgain={searchAgain}
        />
      )}
      {!event && product && channel && (
        <Why
          key={JSON.stringify([channel.name, channel.tenantId, pickup, product])}
          client={client}
          channel={channel}
          view={view}
          changes={productChanges}
        />
      )}
    </div>
  );
}

function describeMissing(name: string): string {
  return name
    ? `There is no channel “${name}” that you may read.`
    : "There is no channel that you may read.";
}

async function readChannels(client: Client): Promise<Channel[]> {
  return (await request<{ channels: Channel[] }>(client, CHANNELS, {})).channels;
}

async function readProblems(client: Client): Promise<ChannelProblems[]> {
  return (await request<{ channels: ChannelProblems[] }>(client, CHANNEL_PROBLEMS, {})).channels;
}
