import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { refine } from "../../address.js";
import { useIds } from "../../queries/ids.js";

const TYPING_MS = 120;

interface TextFilterProps {
  label: string;
  value: string;
  /** `replace` is true for all but the first change of one spell of typing, which Back undoes whole. */
  onChange(value: string, replace: boolean): void;
  type?: "search" | "number";
}

/** A box that reports its text once the typing pauses. */
export function TextFilter({ label, value, onChange, type }: TextFilterProps): JSX.Element {
  const [typed, setTyped] = useState(value);
  const reported = useRef<string>(null);
  useEffect(() => {
    // What came from this box is not put back, since more may have been typed meanwhile.
    if (value === reported.current) return;
    reported.current = null;
    setTyped(value);
  }, [value]);
  useEffect(() => {
    const text = typed.trim();
    if (text === value || (type === "number" && text === "")) return;
    const timer = setTimeout(() => {
      const replace = reported.current !== null;
      reported.current = text;
      onChange(text, replace);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const props = {
    "aria-label": label,
    value: typed,
    onInput: (event: Event) => setTyped((event.target as HTMLInputElement).value),
    onFocus: () => {
      reported.current = null;
    },
  };
  if (type === "number") return <input {...props} type="number" min="0" step="any" />;
  return (
    <input {...props} type="search" placeholder={label} autocapitalize="off" spellcheck={false} />
  );
}

export function ProductSearch({ value }: { value: string }): JSX.Element {
  return (
    <TextFilter
      label="Search products"
      value={value}
      onChange={(search, replace) => refine({ search }, replace)}
    />
  );
}

interface MethodFilterProps {
  client: Client | undefined;
  value: string;
  /** Those on screen, which may have a method that is newer than the list. */
  records?: { deliveryMethod: string }[];
}

export function MethodFilter({ client, value, records = [] }: MethodFilterProps): JSX.Element {
  const listed = useIds(client, "deliveryMethods") ?? [];
  const methods = new Set(["", value, ...listed, ...records.map((one) => one.deliveryMethod)]);
  return (
    <select
      aria-label="Delivery method"
      value={value}
      onChange={({ currentTarget }) => refine({ method: currentTarget.value })}
    >
      {[...methods].sort().map((name) => (
        <option key={name} value={name}>
          {name || "All methods"}
        </option>
      ))}
    </select>
  );
}
