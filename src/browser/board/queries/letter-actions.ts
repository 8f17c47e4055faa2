/** Replays and discards dead letters, and says in words what became of them. */
import type { Client } from "graphql-ws";
import { formatCount, formatQuantity } from "../format.js";
import {
  DISCARD,
  type Discard,
  LETTER_IDS,
  type LetterId,
  REPLAY,
  type Replay,
  type ReplayResult,
} from "./admin-operations.js";
import { type Failure, request } from "./connection.js";
import { readPage } from "./paging.js";

export type Action = "Replay" | "Discard";

export interface Outcome {
  message: string;
  /** Set where the letter is no longer stored: a word for its row. */
  removal?: string;
}

type Fate = ReplayResult["outcome"] | "DISCARDED" | "GONE" | "CUT" | "UNCONFIRMED" | "LEFT";

const FATES: Record<Fate, string> = {
  ACCEPTED: "accepted and removed",
  STALE: "removed as older than the stored figure",
  DUPLICATE: "removed as a repeat of the stored figure",
  IGNORED: "removed as saying nothing about availability",
  INVALID: "kept as still invalid",
  CUT: "kept as too long to have been stored whole",
  DISCARDED: "discarded",
  GONE: "already gone",
  UNCONFIRMED: "sent but not confirmed",
  LEFT: "left alone",
};
/** Well below the API's 1,000, so that progress shows and a stop is prompt. */
const IDS_A_CALL = 200;

export async function actOnLetter(client: Client, action: Action, id: string): Promise<Outcome> {
  const [{ fate, reason }] = (await apply(client, action, [id])) as [Result];
  const message = `Letter ${id} was ${FATES[fate]}`;
  if (fate === "INVALID") return { message: `${message}: ${reason}` };
  if (fate === "GONE") return { message: `${message}, so nothing was done.`, removal: "Gone" };
  return { message: `${message}.`, removal: fate === "DISCARDED" ? "Discarded" : "Replayed" };
}

/** The ids are read before the operator confirms, so a letter that comes later is never touched. */
export async function readLetterIds(
  client: Client,
  { cause }: { cause: string },
  signal: AbortSignal,
): Promise<LetterId[]> {
  return (await readPage<LetterId>(client, LETTER_IDS, { cause, first: Infinity }, signal)).items;
}

/** Never rejects: after a stop or a failure, it says how far it came. */
export async function actOnLetters(
  client: Client,
  action: Action,
  letters: LetterId[],
  signal: AbortSignal,
  onProgress: (done: number) => void,
): Promise<string> {
  const waiting = letters
    .filter(({ replayable }) => replayable || action === "Discard")
    .map(({ id }) => id)
    .reverse();
  const counts = new Map<Fate, number>();
  const count = (fate: Fate, more: number): void => {
    if (more > 0) counts.set(fate, (counts.get(fate) ?? 0) + more);
  };
  count("CUT", letters.length - waiting.length);
  let failure: Failure | undefined;
  while (waiting.length > 0 && !signal.aborted && !failure) {
    onProgress(letters.length - waiting.length);
    const ids = waiting.splice(0, IDS_A_CALL);
    try {
      for (const { fate } of await apply(client, action, ids)) count(fate, 1);
    } catch (error) {
      failure = error as Failure;
      count("UNCONFIRMED", ids.length);
    }
  }
  count("LEFT", waiting.length);
  const parts = [...counts].map(([fate, count]) => `${formatQuantity(count)} ${FATES[fate]}`);
  const summary = `Of ${formatCount(letters.length, "letter")}: ${parts.join(", ")}.`;
  if (failure) return `Stopped. ${failure.message} ${summary}`;
  return waiting.length > 0 ? `Stopped. ${summary}` : summary;
}

interface Result {
  fate: Fate;
  reason?: string | null;
}

/** As many results as ids. A discard is only counted, so its results are in no order. */
async function apply(client: Client, action: Action, ids: string[]): Promise<Result[]> {
  if (action === "Discard") {
    const { discardDeadLetters: removed } = await request<Discard>(client, DISCARD, { ids });
    return ids.map((_id, index) => ({ fate: index < removed ? "DISCARDED" : "GONE" }));
  }
  const { replayDeadLetters } = await request<Replay>(client, REPLAY, { ids });
  return replayDeadLetters.results.map(({ outcome, code, reason }) => ({
    fate: code === "NO_SUCH_LETTER" ? "GONE" : outcome,
    reason,
  }));
}
