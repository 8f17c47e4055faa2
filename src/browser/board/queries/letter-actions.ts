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

type Fate = ReplayResult["outcome"] | "DISCARDED" | "GONE" | "CUT";

const FATES: Record<Fate, string> = {
  ACCEPTED: "accepted and removed",
  STALE: "removed as older than the stored figure",
  DUPLICATE: "removed as a repeat of the stored figure",
  IGNORED: "removed as saying nothing about availability",
  INVALID: "kept as still invalid",
  CUT: "kept as too long to have been stored whole",
  DISCARDED: "discarded",
  GONE: "already gone",
};
/** Well below the API's 1,000, so that progress shows. */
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

/** Never rejects: after a failure, it says how far it came. */
export async function actOnLetters(
  client: Client,
  action: Action,
  letters: LetterId[],
  onProgress: (done: number) => void,
): Promise<string> {
  const ids = letters
    .filter(({ replayable }) => replayable || action === "Discard")
    .map(({ id }) => id)
    .reverse();
  const counts = new Map<Fate, number>();
  if (ids.length < letters.length) counts.set("CUT", letters.length - ids.length);
  let failure = "";
  try {
    for (let start = 0; start < ids.length; start += IDS_A_CALL) {
      const results = await apply(client, action, ids.slice(start, start + IDS_A_CALL));
      for (const { fate } of results) counts.set(fate, (counts.get(fate) ?? 0) + 1);
      onProgress(start + results.length);
    }
  } catch (error) {
    failure = ` Then it stopped: ${(error as Failure).message}`;
  }
  const parts = [...counts].map(([fate, count]) => `${formatQuantity(count)} ${FATES[fate]}`);
  return `Of ${formatCount(letters.length, "letter")}: ${parts.join(", ") || "none done"}.${failure}`;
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
