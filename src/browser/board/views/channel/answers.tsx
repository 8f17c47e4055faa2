import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { linkTo, refine } from "../../address.js";
import {
  CHANNEL_STORES,
  type Channel,
  type ChannelStore,
} from "../../queries/channel-operations.js";
import { MAX_PAGE_ITEMS, readPage } from "../../queries/paging.js";
import { usePolled } from "../../queries/polling.js";
import { ProductSearch } from "../stock/controls.js";
import { LEVELS } from "./answer.js";
import { AnswerList, type ListProps } from "./answer-list.js";
import { IdForm } from "./lookups.js";

/** One channel's answers, for shipping or at one store. */
export function Answers(props: ListProps): JSX.Element {
  const { client, channel, view } = props;
  const { name, tenantId, storeCount } = channel;
  return (
    <section class="card stock store answers" aria-label="Answers" tabIndex={-1}>
      <search class="controls">
        {storeCount === null || storeCount > MAX_PAGE_ITEMS ? (
          <IdForm
            label="Store id, or none for shipping"
            action="Show"
            value={view.pickup}
            onSubmit={(pickup) => refine({ channel: name, pickup })}
          />
        ) : (
          <StoreChoice key={name} client={client} channel={channel} pickup={view.pickup} />
        )}
        <ProductSearch value={view.search} />
      </search>
      <div class="controls">
        <nav class="tabs" aria-label="Levels">
          {Object.entries({ "": "All", ...LEVELS }).map(([level, label]) => (
            <a
              key={level}
              href={linkTo({ ...view, level, cursors: [] })}
              aria-current={level === view.level ? "page" : undefined}
            >
              {label}
            </a>
          ))}
        </nav>
      </div>
      {view.pickup && storeCount === null ? (
        <p class="blank">
          {name} has no stores file, so it keeps no list for a store. You can still have any
          product's answer at {view.pickup} explained.
        </p>
      ) : (
        // Each list starts empty, so that no answer is ever shown under another list's name.
        <AnswerList key={JSON.stringify([name, tenantId, view.pickup, view.level])} {...props} />
      )}
    </section>
  );
}

interface StoreChoiceProps {
  client: Client | undefined;
  channel: Channel;
  pickup: string;
}

function StoreChoice({ client, channel, pickup }: StoreChoiceProps): JSX.Element {
  const variables = { channel: channel.name, first: MAX_PAGE_ITEMS };
  const stores = usePolled(client, readStores, variables).data ?? [];
  const isListed = !pickup || stores.some(({ shipNode }) => shipNode === pickup);
  const choices = isListed ? stores : [...stores, { shipNode: pickup, name: null }];
  return (
    <select
      aria-label="Shipping or store"
      value={pickup}
      onChange={({ currentTarget }) =>
        refine({ channel: channel.name, pickup: currentTarget.value })
      }
    >
      <option value="">Shipping</option>
      {choices.map((store) => (
        <option key={store.shipNode} value={store.shipNode}>
          Pickup at {describeStore(store)}
        </option>
      ))}
    </select>
  );
}

function describeStore({ shipNode, name }: ChannelStore): string {
  return name && name.toLowerCase() !== shipNode.toLowerCase() ? `${shipNode}, ${name}` : shipNode;
}

async function readStores(
  client: Client,
  variables: { channel: string; first: number },
  signal: AbortSignal,
): Promise<ChannelStore[]> {
  return (await readPage<ChannelStore>(client, CHANNEL_STORES, variables, signal)).items;
}
