import type { JSX } from "preact";

interface Props {
  name: string;
  enabled: boolean;
  onPress(): void;
}

/** A double click presses it once. It is aria-disabled, so that it keeps the keyboard's focus. */
export function ActionButton({ name, enabled, onPress }: Props): JSX.Element {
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
