import type { Client } from "graphql-ws";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../../format.js";
import type { DeadLetter } from "../../queries/admin-operations.js";
import { type Action, actOnLetters, readLetterIds } from "../../queries/letter-actions.js";
import { usePolled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { ActionButton } from "./action-button.js";
import { Provenance } from "./letter.js";

const PREVIEW_CHARACTERS = 600;

interface DiscardProps {
  letter: DeadLetter;
  onConfirm(): void;
  onClose(): void;
}

export function ConfirmDiscard({ letter, onConfirm, onClose }: DiscardProps): JSX.Element {
  const { id, reason, body } = letter;
  return (
    <Dialog
      title={`Discard letter ${id}?`}
      action="Discard"
      onConfirm={onConfirm}
      onClose={onClose}
    >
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
  onWork(working: boolean): void;
  onDone(message: string): void;
  onClose(): void;
}

export function ConfirmCause(props: CauseProps): JSX.Element {
  const { client, action, cause, onWork, onDone, onClose } = props;
  const { data: letters, failure } = usePolled(client, readLetterIds, { cause }, { once: true });
  const [done, setDone] = useState<number>();

  const run = async (client: Client): Promise<void> => {
    setDone(0);
    onWork(true);
    const message = await actOnLetters(client, action, letters ?? [], setDone);
    onWork(false);
    onDone(message);
  };
  return (
    <Dialog
      title={letters ? `${action} ${formatCount(letters.length, "letter")}?` : "Counting letters…"}
      action={action}
      onConfirm={client && letters?.length ? () => run(client) : undefined}
      onClose={onClose}
    >
      <pre>{cause}</pre>
      <Notice>{failure?.message}</Notice>
      <p>
        {action === "Discard"
          ? "They cannot be brought back."
          : "Those that are still invalid are kept."}{" "}
        Letters that arrive from now on are left alone.
      </p>
      {done !== undefined && <progress value={done} max={letters?.length} aria-label="Progress" />}
    </Dialog>
  );
}

interface DialogProps {
  title: string;
  action: Action;
  /** Undefined while there is nothing to confirm. The dialog stays until its promise settles. */
  onConfirm: (() => unknown) | undefined;
  onClose(): void;
  children: ComponentChildren;
}

function Dialog({ title, action, onConfirm, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [working, setWorking] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const confirm = async (): Promise<void> => {
    setWorking(true);
    await onConfirm?.();
    close();
  };
  return (
    <dialog
      ref={dialog}
      class={action === "Discard" ? "card destructive" : "card"}
      aria-label={title}
      onCancel={(event) => working && event.preventDefault()}
      onClose={onClose}
    >
      <h2>{title}</h2>
      {children}
      <div class="actions">
        <ActionButton name="Cancel" enabled={!working} onPress={close} />
        <ActionButton name={action} enabled={!working && Boolean(onConfirm)} onPress={confirm} />
      </div>
    </dialog>
  );
}
