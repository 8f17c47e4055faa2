import type { ComponentChildren, JSX } from "preact";
import type { DeadLetter } from "../../queries/admin-operations.js";
import { Age } from "../age.js";

interface Props {
  letter: DeadLetter;
  /** How it went, where it is no longer stored. */
  removal?: string;
  /** Its buttons, if any. */
  children?: ComponentChildren;
}

/** An item of a `<ul class="letters">`. */
export function Letter({ letter, removal, children }: Props): JSX.Element {
  return (
    <li class={removal ? "removed" : undefined}>
      <details>
        <summary>
          {letter.reason}
          <Provenance letter={letter} />
          {!letter.replayable && (
            <small class="cut">
              Its body was too long to keep whole, so it cannot be replayed.
            </small>
          )}
        </summary>
        <pre>{letter.body}</pre>
      </details>
      {children && (
        <div class="actions">
          {children}
          {removal && <span class="removal">{removal}</span>}
        </div>
      )}
    </li>
  );
}

export function Provenance({ letter }: { letter: DeadLetter }): JSX.Element {
  return (
    <small>
      Letter {letter.id} · {letter.origin} · <Age of={letter.receivedAt} />
    </small>
  );
}
