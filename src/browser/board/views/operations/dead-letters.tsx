import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { navigate, type View } from "../../address.js";
import { formatQuantity } from "../../format.js";
import {
  DEAD_LETTERS,
  type DeadLetter,
  LETTER_SUMMARY,
  type LetterSummary,
} from "../../queries/admin-operations.js";
import { type Failure, request } from "../../queries/connection.js";
import { type Action, actOnLetter, type Outcome } from "../../queries/letter-actions.js";
import type { LetterWork } from "../../queries/letter-work.js";
import type { Page } from "../../queries/operations.js";
import { readPage } from "../../queries/paging.js";
import { usePolled, useStandIn } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { Pager } from "../pager.js";
import { ActionButton } from "./action-button.js";
import { Causes } from "./causes.js";
import { ConfirmCause, ConfirmDiscard } from "./confirm.js";
import { Letter } from "./letter.js";

const LETTERS_A_PAGE = 10;
/** Long enough that a second click cannot land on the next page's letter. */
const REFILL_MS = 1_500;

interface Props {
  client: Client | undefined;
  view: View;
  work: LetterWork;
  onChange(): void;
}

/** Nothing here moves under the pointer: the list is read once, and removed letters keep their row. */
export function DeadLetters({ client, view, work, onChange }: Props): JSX.Element {
  const { cause, cursors } = view;
  const [reading, setReading] = useState(0);
  const listing = { cause, after: cursors.at(-1), reading: reading + work.runsEnded };
  const held = usePolled(client, readListing, listing, { once: true });
  const live = usePolled(client, readSummary, listing);
  const isUnread = !useStandIn(held.pending, client !== undefined && !held.failure);
  const page = isUnread ? undefined : held.data?.page;
  const summary = live.pending ? held.data?.summary : live.data;

  const [removals, setRemovals] = useState<Record<string, string>>({});
  const [busy, setBusy] = useState(false);
  const [discarding, setDiscarding] = useState<DeadLetter>();
  const [bulk, setBulk] = useState<{ action: Action; cause: string }>();
  const card = useRef<HTMLElement>(null);

  const readAgain = (): void => setReading((reading) => reading + 1);
  const act = async (action: Action, { id }: DeadLetter): Promise<void> => {
    if (!client) return work.setReport({ message: "Nothing was done: the board is not live." });
    setBusy(true);
    work.setReport({ message: `${action}ing letter ${id}…` });
    const { message, removal } = await actOnLetter(client, action, id).catch(
      ({ message }: Failure): Outcome => ({ message: `Letter ${id}: ${message}` }),
    );
    if (removal) setRemovals((removals) => ({ ...removals, [id]: removal }));
    setBusy(false);
    work.setReport({ message });
    live.refresh();
    onChange();
  };
  const showNewest = (): void => {
    navigate({ cursors: [] }, true);
    readAgain();
    // The pressed button is about to go, and the keyboard's place with it.
    card.current?.focus({ preventScroll: true });
  };

  const isSpent = Boolean(page?.items.length && page.items.every(({ id }) => removals[id]));
  useEffect(() => {
    const timer = isSpent ? setTimeout(readAgain, REFILL_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isSpent]);

  const hasNew = !held.pending && newestId(summary) > newestId(held.data?.summary);
  const ready = !busy && !work.run && (isUnread || !held.pending);
  return (
    <section ref={card} class="card dead-letters" aria-label="Dead letters" tabIndex={-1}>
      <header>
        <h2>
          Dead letters
          {summary && <span class="count">{formatQuantity(summary.status.deadLetterCount)}</span>}
        </h2>
        {hasNew && (
          <button type="button" class="primary" onClick={showNewest}>
            Show new letters
          </button>
        )}
      </header>
      <p class="quiet">
        An event that cannot be used is kept here. Replay tries it again unchanged, and removes it
        unless it is still invalid.
      </p>
      <Notice>{held.failure?.message}</Notice>
      <Causes
        causes={held.data?.summary.status.deadLetterCauses ?? []}
        counts={summary?.status.deadLetterCauses ?? []}
        chosen={cause}
        ready={ready}
        onAct={(action, cause) => setBulk({ action, cause })}
      />
      {isUnread && !client && <p class="quiet">The letters are listed once the board is live.</p>}
      {page?.items.length === 0 ? (
        <p class="blank">{cause ? "No letter has this cause." : "There are no dead letters."}</p>
      ) : (
        page && <h3>{cause ? "Letters with this cause" : "Letters"}, newest first</h3>
      )}
      <ul class="letters">
        {page?.items.map((letter) => (
          <Letter key={letter.id} letter={letter} removal={removals[letter.id]}>
            <ActionButton
              name="Replay"
              enabled={ready && !removals[letter.id] && letter.replayable}
              onPress={() => act("Replay", letter)}
            />
            <ActionButton
              name="Discard"
              enabled={ready && !removals[letter.id]}
              onPress={() => setDiscarding(letter)}
            />
          </Letter>
        ))}
      </ul>
      <Pager of="dead letters" cursors={cursors} page={page} pending={held.pending} />
      {discarding && (
        <ConfirmDiscard
          client={client}
          letter={discarding}
          onConfirm={() => act("Discard", discarding)}
          onClose={() => setDiscarding(undefined)}
        />
      )}
      {bulk && (
        <ConfirmCause
          client={client}
          {...bulk}
          onConfirm={work.start}
          onClose={() => setBulk(undefined)}
        />
      )}
    </section>
  );
}

function readSummary(client: Client, { cause }: { cause: string }): Promise<LetterSummary> {
  return request(client, LETTER_SUMMARY, { cause: cause || undefined });
}

async function readListing(
  client: Client,
  { cause, after }: { cause: string; after: string | undefined },
  signal: AbortSignal,
): Promise<{ summary: LetterSummary; page: Page<DeadLetter> }> {
  // In this order, a letter that arrives between the two is offered as new rather than missed.
  const summary = await readSummary(client, { cause });
  const variables = { cause: cause || undefined, first: LETTERS_A_PAGE, after };
  return { summary, page: await readPage(client, DEAD_LETTERS, variables, signal) };
}

/** Ids count up. */
function newestId(summary: LetterSummary | undefined): number {
  return Number(summary?.deadLetters.items[0]?.id ?? 0);
}
