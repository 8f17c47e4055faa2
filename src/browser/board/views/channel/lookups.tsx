import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { navigate, type View } from "../../address.js";

interface Props {
  view: View;
  hasChannel: boolean;
  /** Told where the event that is on show is asked for again, since it may have come meanwhile. */
  onAgain(): void;
}

/** Where support starts, with an id from a shopper or from a producer. */
export function Lookups({ view, hasChannel, onAgain }: Props): JSX.Element {
  const { channel } = view;
  return (
    <section class="card lookups" aria-label="Look up an id">
      <h2>Why does the site say that?</h2>
      {hasChannel && (
        <IdForm
          label="Product id"
          action="Explain"
          value={view.product}
          onSubmit={(product) => navigate({ channel, product, event: "", eventProduct: "" })}
        />
      )}
      <IdForm
        label="Event id"
        action="Find"
        value={view.event}
        onSubmit={(event) =>
          event === view.event ? onAgain() : navigate({ event, eventProduct: "", product: "" })
        }
      />
    </section>
  );
}

interface IdFormProps {
  label: string;
  action: string;
  value: string;
  onSubmit(id: string): void;
}

/** An id is taken whole, on Enter: half of one is another id. */
export function IdForm({ label, action, value, onSubmit }: IdFormProps): JSX.Element {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return (
    <form
      class="id-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(text.trim());
      }}
    >
      <input
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <button type="submit">{action}</button>
    </form>
  );
}
