import type { Client } from "graphql-ws";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatCount } from "../../format.js";
import type { DeadLetter, LetterId } from "../../queries/admin-operations.js";
import { type Action, readLetterIds } from "../../queries/letter-actions.js";
import { usePolled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { ActionButton } from "./action-button.js";
import { Provenance } from "./letter.js";

const PREVIEW_CHARACTERS = 600;

interface DiscardProps {
  client: Client | undefined;
  letter: DeadLetter;
  onConfirm(): void;
  onClose(): void;
}

export function ConfirmDiscard({ letter, ...dialog }: DiscardProps): JSX.Element {
  const { id, reason, body } = letter;
  return (
    <Dialog title={`Discard letter ${id}?`} action="Discard" {...dialog}>
      <p>
        {reason}
        <Provenance letter={letter} />
      </p>
      <pre>{body.length > PREVIEW_CHARACTERS ? `${body.slice(0, PREVIEW_CHARACTERS)}…` : body}</pre>
      <p>It cannot be brought back.</p>
    </Dialog>
  );
}

interface CauseProps {
  client: Client | undefined;
  action: Action;
  cause: string;
  onConfirm(client: Client, action: Action, letters: LetterId[]): void;
  onClose(): void;
}

export function ConfirmCause({ cause, onConfirm, ...dialog }: CauseProps): JSX.Element {
  const { client, action } = dialog;
  const { data: letters, failure } = usePolled(client, readLetterIds, { cause }, { once: true });
  return (
    <Dialog
      title={letters ? `${action} ${formatCount(letters.length, "letter")}?` : "Counting letters…"}
      onConfirm={letters?.length ? (client) => onConfirm(client, action, letters) : undefined}
      {...dialog}
    >
      <pre>{cause}</pre>
      <Notice>{failure?.message}</Notice>
      <p>
        {action === "Discard"
          ? "They cannot be brought back."
          : "Those that are still invalid are kept."}{" "}
        Letters that arrive from now on are left alone.
      </p>
    </Dialog>
  );
}

interface DialogProps {
  client: Client | undefined;
  title: string;
  action: Action;
  /** Undefined while there is nothing to confirm. */
  onConfirm: ((client: Client) => void) | undefined;
  onClose(): void;
  children: ComponentChildren;
}

/** It only asks. A browser lets Escape close any dialog, so no work may be shown in one. */
function Dialog({ client, title, action, onConfirm, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const confirm = (): void => {
    close();
    if (client) onConfirm?.(client);
  };
  return (
    <dialog
      ref={dialog}
      class={action === "Discard" ? "card destructive" : "card"}
      aria-label={title}
      onClose={onClose}
    >
      <h2>{title}</h2>
      {children}
      <Notice>{!client && "You can confirm this once the board is live again."}</Notice>
      <div class="actions">
        <ActionButton name="Cancel" enabled onPress={close} />
        <ActionButton name={action} enabled={Boolean(client && onConfirm)} onPress={confirm} />
      </div>
    </dialog>
  );
}
