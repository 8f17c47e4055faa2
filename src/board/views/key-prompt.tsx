import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface Props {
  reason: string | undefined;
  onKey(key: string): void;
}

export function KeyPrompt({ reason, onKey }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    onKey(input.current?.value.trim() ?? "");
  };
  return (
    <form class="card intro" onSubmit={submit}>
      <h2>Enter a key</h2>
      <p>{reason ?? "An admin key also shows the sources and the dead letters."}</p>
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
