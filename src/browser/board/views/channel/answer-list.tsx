import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { linkTo, navigate, type View } from "../../address.js";
import { formatQuantity } from "../../format.js";
import { type AnswerQuery, useAnswers } from "../../queries/channel-answers.js";
import type { Channel, ListedAnswer } from "../../queries/channel-operations.js";
import { useStandIn } from "../../queries/polling.js";
import { Age } from "../age.js";
import { Notice } from "../notice.js";
import { Pager } from "../pager.js";
import { CellButton, useTabStop } from "../stock/cell-button.js";
import { Waiting } from "../waiting.js";
import { Amount, describePlace, LEVELS } from "./answer.js";

export interface ListProps {
  client: Client | undefined;
  channel: Channel;
  view: View;
  /** Told when an answer changes at this place, listed or not. */
  onChange(productId?: string): void;
}

export function AnswerList({ client, channel, view, onChange }: ListProps): JSX.Element {
  const { pickup, level, search, cursors } = view;
  const query = { channel: channel.name, pickup, level, search, after: cursors.at(-1) };
  const { data, pending, failure } = useAnswers(client, query, onChange);
  const page = useStandIn(pending, client !== undefined && !failure) ? data : undefined;
  return (
    <>
      <Notice>{failure?.message}</Notice>
      <div class="scroller" aria-busy={pending || failure !== undefined}>
        {!page && !failure && <Waiting client={client} />}
        {page && page.items.length > 0 && (
          <AnswerTable answers={page.items} channel={channel} view={view} />
        )}
        {page?.items.length === 0 && <p class="blank">{describeNothing(page.query)}</p>}
      </div>
      <footer>
        <p class="quiet">
          Low is {formatQuantity(channel.lowStockAt)} or fewer, and shoppers never learn of more
          than {formatQuantity(channel.maxQuantity)}. Choose an answer to see why.
        </p>
        <Pager of="answers" cursors={cursors} page={page} pending={pending} />
      </footer>
    </>
  );
}

interface TableProps extends Pick<ListProps, "channel" | "view"> {
  answers: ListedAnswer[];
}

function AnswerTable({ answers, channel, view }: TableProps): JSX.Element {
  const tabStop = useTabStop(answers.map(({ productId }) => productId));
  return (
    <table>
      <thead>
        <tr>
          <th scope="col">Product</th>
          <th scope="col" class="says">
            {channel.name}, for {describePlace(view.pickup)}
          </th>
          <th scope="col" class="changed">
            Changed
          </th>
        </tr>
      </thead>
      <tbody>
        {answers.map((answer) => (
          <tr key={answer.productId}>
            <th scope="row">
              <span class="name">{answer.productId}</span>
              {answer.variantCount > 0 && <Sizes style={answer} view={view} />}
            </th>
            <td class="says">
              <CellButton
                id={answer.productId}
                class="cell answer"
                data-level={answer.level}
                isChosen={answer.productId === view.product}
                tabStop={tabStop}
                onChoose={() => navigate(explaining(view, answer.productId))}
              >
                <b>{LEVELS[answer.level]}</b> <Amount answer={answer} cap={channel.maxQuantity} />
              </CellButton>
            </td>
            <td class="changed">
              <Age of={answer.changedAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** They are no stops for Tab, which reaches them in the style's explanation. */
function Sizes({ style, view }: { style: ListedAnswer; view: View }): JSX.Element {
  const more = style.variantCount - style.variants.length;
  return (
    <span class="sizes">
      {style.variants.map(({ productId, level }) => (
        <a
          key={productId}
          class="tag level"
          data-level={level}
          href={linkTo(explaining(view, productId))}
          title={`${productId}: ${LEVELS[level]}`}
          aria-label={`${productId}: ${LEVELS[level]}`}
          tabIndex={-1}
        >
          {sizeOf(productId, style.productId)}
        </a>
      ))}
      {more > 0 && <small>and {formatQuantity(more)} more</small>}
    </span>
  );
}

function explaining(view: View, product: string): View {
  return { ...view, product, event: "", eventProduct: "" };
}

/** "M" for "TEE-M" of the style "TEE", and otherwise the whole id. */
function sizeOf(variantId: string, styleId: string): string {
  const rest = variantId.startsWith(styleId) ? variantId.slice(styleId.length) : "";
  return /^[-_./: ]+(.+)/.exec(rest)?.[1] ?? variantId;
}

function describeNothing({ channel, pickup, level, search }: AnswerQuery): string {
  const product = search ? `product whose id contains “${search}”` : "product";
  const place = `on ${channel}, for ${describePlace(pickup)}`;
  const label = LEVELS[level as keyof typeof LEVELS];
  if (label) return `No ${product} is ${label.toLowerCase()} ${place}.`;
  return `No ${product} has had a record that counts ${place}. Explain a product's id to see why.`;
}
