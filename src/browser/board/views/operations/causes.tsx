import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { refine } from "../../address.js";
import { formatQuantity } from "../../format.js";
import type { Cause } from "../../queries/admin-operations.js";
import type { Action } from "../../queries/letter-actions.js";
import { ActionButton } from "./action-button.js";

const SHOWN_AT_FIRST = 6;

interface Props {
  /** The rows, which stay as they were read. */
  causes: Cause[];
  /** The latest counts. */
  counts: Cause[];
  chosen: string;
  ready: boolean;
  onAct(action: Action, cause: string): void;
}

export function Causes({ causes, counts, chosen, ready, onAct }: Props): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const shown = causes.filter(
    ({ cause }, index) => showsAll || index < SHOWN_AT_FIRST || cause === chosen,
  );
  const countOf = new Map(counts.map(({ cause, count }) => [cause, count]));
  return (
    <>
      {shown.length > 0 && <h3>Causes</h3>}
      <ul class="causes">
        {shown.map(({ cause }) => {
          const count = countOf.get(cause) ?? 0;
          const enabled = ready && count > 0;
          return (
            <li key={cause}>
              <button
                type="button"
                class="cause"
                aria-pressed={cause === chosen}
                onClick={() => refine({ cause: cause === chosen ? "" : cause })}
              >
                <b>{formatQuantity(count)}</b> <span>{cause}</span>
              </button>
              <div class="actions">
                <ActionButton
                  name="Replay all"
                  enabled={enabled}
                  onPress={() => onAct("Replay", cause)}
                />
                <ActionButton
                  name="Discard all"
                  enabled={enabled}
                  onPress={() => onAct("Discard", cause)}
                />
              </div>
            </li>
          );
        })}
      </ul>
      {shown.length < causes.length && (
        <button type="button" class="link" onClick={() => setShowsAll(true)}>
          Show all {formatQuantity(causes.length)} causes
        </button>
      )}
      {chosen && (
        <button type="button" class="link" onClick={() => refine({ cause: "" })}>
          Show letters of every cause
        </button>
      )}
    </>
  );
}
