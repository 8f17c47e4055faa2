import type { JSX } from "preact";
import type { DeadLetter } from "../../queries/admin-operations.js";
import { Age } from "../age.js";

interface Props {
  letter: DeadLetter;
  /** How it went, where it is no longer stored. */
  removal: string | undefined;
  ready: boolean;
  onReplay(): void;
  onDiscard(): void;
}

export function Letter({ letter, removal, ready, onReplay, onDiscard }: Props): JSX.Element {
  const enabled = ready && !removal;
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
      <div class="actions">
        <ActionButton name="Replay" enabled={enabled && letter.replayable} onPress={onReplay} />
        <ActionButton name="Discard" enabled={enabled} onPress={onDiscard} />
        {removal && <span class="removal">{removal}</span>}
      </div>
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

interface ActionButtonProps {
  name: string;
  enabled: boolean;
  onPress(): void;
}

/** A double click presses it once. It is aria-disabled, so that it keeps the keyboard's focus. */
export function ActionButton({ name, enabled, onPress }: ActionButtonProps): JSX.Element {
  return (
    <button
      type="button"
      aria-disabled={!enabled}
      onClick={({ detail: clicks }) => enabled && clicks < 2 && onPress()}
    >
      {name}
    </button>
  );
}
