import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { linkTo } from "../../address.js";
import { useExplanation } from "../../queries/channel-explanation.js";
import { CELL_CHANNELS, type CellChannel } from "../../queries/channel-operations.js";
import { request } from "../../queries/connection.js";
import type { RecordKey } from "../../queries/operations.js";
import { usePolled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { Amount, describePlace, Level } from "./answer.js";

/** Each is read again at every event for the product. The others are a link away. */
const MAX_EXPLAINED = 3;

interface Place {
  channel: CellChannel;
  storeId: string | null;
}

interface Props {
  client: Client | undefined;
  cell: RecordKey;
}

/** What each channel tells shoppers of a cell's product, at the place that the cell is about. */
export function CellAnswers({ client, cell }: Props): JSX.Element | null {
  const { data: channels, failure } = usePolled(client, readChannels, {
    node: cell.shipNode ?? "",
  });
  if (!channels?.length) return <Notice>{failure?.message}</Notice>;
  // Where none is for the record's tenant, that is what their reasons will say.
  const own = channels.filter(
    ({ tenantId }) => tenantId === null || tenantId === (cell.tenantId ?? ""),
  );
  const places = (own.length > 0 ? own : channels).flatMap((channel) => placesOf(channel, cell));
  return (
    <section class="cell-answers">
      <h3>What shoppers see</h3>
      <ul class="rows">
        {places.map((place, index) => (
          <PlaceAnswer
            key={JSON.stringify([place.channel.name, place.storeId, index < MAX_EXPLAINED])}
            client={index < MAX_EXPLAINED ? client : undefined}
            productId={cell.productId}
            {...place}
          />
        ))}
      </ul>
    </section>
  );
}

/** Pickup where the cell is a store's figure for that, and otherwise shipping. It can be both. */
function placesOf(channel: CellChannel, { shipNode, deliveryMethod }: RecordKey): Place[] {
  const isPickup = shipNode && channel.hasStore && deliveryMethod === channel.pickupDeliveryMethod;
  const isShipping = !isPickup || deliveryMethod === channel.shippingDeliveryMethod;
  return [
    ...(isPickup ? [{ channel, storeId: shipNode }] : []),
    ...(isShipping ? [{ channel, storeId: null }] : []),
  ];
}

function PlaceAnswer(
  props: Place & { client: Client | undefined; productId: string },
): JSX.Element {
  const { client, channel, storeId, productId } = props;
  const question = { channel: channel.name, productId, storeId, first: 1 };
  const { data, failure } = useExplanation(client, question);
  const view = {
    tab: "channels",
    channel: channel.name,
    pickup: storeId ?? "",
    product: productId,
  };
  return (
    <li>
      <a href={linkTo(view)} title="See every record, and why it counts or not">
        {channel.name}, for {describePlace(storeId)}
      </a>
      {data && !failure && (
        <span class="quiet">
          <Amount answer={data} cap={data.maxQuantity} /> <Level of={data.level} />{" "}
          {data.stale && <span class="tag out">Stale</span>}
        </span>
      )}
      <p class="reason">{(failure ?? data)?.message}</p>
    </li>
  );
}

async function readChannels(client: Client, variables: object): Promise<CellChannel[]> {
  return (await request<{ channels: CellChannel[] }>(client, CELL_CHANNELS, variables)).channels;
}
