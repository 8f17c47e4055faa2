import type { JSX } from "preact";
import { linkTo, type View } from "../../address.js";
import { formatCount, formatDuration, formatQuantity } from "../../format.js";
import type { Channel } from "../../queries/channel-operations.js";
import { Age } from "../age.js";
import { LEVELS } from "./answer.js";

/** The stored answers are always a moment behind, which is not worth a warning. */
const MAX_QUIET_LAG_SECONDS = 3;
const MAX_OPEN_PROBLEMS = 3;

interface Props {
  channel: Channel;
  /** Null while the service is still looking for them, and undefined until it has answered. */
  problems: string[] | null | undefined;
  view: View;
}

export function isCatchingUp({ complete, behindSeconds }: Channel): boolean {
  return !complete || behindSeconds > MAX_QUIET_LAG_SECONDS;
}

export function ChannelCard({ channel, problems, view }: Props): JSX.Element {
  const { name, tenantId, stale, newestComputeTs, levels } = channel;
  const isChosen = name === view.channel;
  // Another channel has other stores and other pages.
  const link = (change: Partial<View>): string =>
    linkTo({ ...view, channel: name, pickup: "", cursors: [], ...change });
  return (
    <section class={isChosen ? "card channel chosen" : "card channel"} aria-label={name}>
      <header>
        <h2>
          <a href={link({})} aria-current={isChosen || undefined}>
            {name}
          </a>
        </h2>
        {stale && <span class="tag out">Stale</span>}
        <small>
          {channel.public ? "Public" : "Private"}
          {tenantId && ` · tenant ${tenantId}`} ·{" "}
          {newestComputeTs ? (
            <>
              newest event computed <Age of={newestComputeTs} />
            </>
          ) : (
            "no event yet"
          )}
        </small>
      </header>
      <h3>Products, for shipping</h3>
      <div class="shares" aria-hidden="true">
        {levels.map(
          ({ level, count }) =>
            count > 0 && <i key={level} data-level={level} style={{ flexGrow: count }} />,
        )}
      </div>
      <nav class="counts" aria-label="Products for shipping">
        {levels.map(({ level, count }) => (
          <a key={level} data-level={level} href={link({ level, search: "" })}>
            <b>{formatQuantity(count)}</b> {LEVELS[level]}
          </a>
        ))}
      </nav>
      {isCatchingUp(channel) && (
        <p class="caution">
          {channel.complete
            ? `Its counts and lists are ${formatDuration(channel.behindSeconds * 1000)} behind.`
            : "Its answers are still being worked out, so its counts and lists may be short or out of date."}{" "}
          Shoppers, and the explanations here, get the present answers.
        </p>
      )}
      <Problems problems={problems} />
    </section>
  );
}

function Problems({ problems }: Pick<Props, "problems">): JSX.Element {
  if (!problems?.length) {
    return (
      <small class="problems">
        {problems ? "No problems in its config." : "Still checking its config against the records…"}
      </small>
    );
  }
  return (
    <details class="problems caution" open={problems.length <= MAX_OPEN_PROBLEMS}>
      <summary>{formatCount(problems.length, "problem")} in its config</summary>
      <ul>
        {problems.map((problem) => (
          <li key={problem}>{problem}</li>
        ))}
      </ul>
    </details>
  );
}
