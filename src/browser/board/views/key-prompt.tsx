import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { bearerSecretOf } from "../../bearer.js";
import { Notice } from "./notice.js";

interface Props {
  /** Why the last key, or none, would not do. */
  reason: string | undefined;
  /** How many keys have been typed. It is shown, since two refusals would look the same. */
  attempt: number;
  onKey(key: string): void;
}

export function KeyPrompt({ reason, attempt, onKey }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    const text = input.current?.value ?? "";
    onKey(bearerSecretOf(text) ?? text.trim());
  };
  return (
    <form class="card intro" onSubmit={submit}>
      <h2>Enter a key</h2>
      {attempt > 0 ? (
        <Notice>{attempt > 1 ? `Attempt ${attempt}: ${reason}` : reason}</Notice>
      ) : (
        <p>{reason ?? "An admin's key also shows sources, webhooks and dead letters."}</p>
      )}
      <div class="controls">
        <input ref={input} type="password" aria-label="Key or token" autocomplete="off" required />
        <button type="submit" class="primary">
          Connect
        </button>
      </div>
      <p class="quiet">It is kept until this tab closes.</p>
    </form>
  );
}
