import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { endOf, NEVER } from "../../../../domain/figure.js";
import { formatCount, formatQuantity } from "../../format.js";
import type { Current, Figure } from "../../queries/operations.js";
import { closed, describeQuantity, futureSteps, pastSteps } from "../../steps.js";
import { allWindows } from "../../windows.js";
import { useNow } from "../age.js";
import { Plot } from "./plot.js";

/** `figures` come newest first. */
export function History({ figures }: { figures: Figure[] }): JSX.Element {
  const now = useNow();
  const all = useMemo(() => pastSteps(figures), [figures]);
  // This clock may be a little behind the service's, whose newest event still counts.
  const steps = all.filter(({ ms, figure }, n) => ms <= now || figure !== all[n - 1]?.figure);
  return (
    <section aria-label="History">
      <Plot title="History" steps={closed(steps, now)} />
      <Listing
        summary={figures.length === 1 ? "1 update" : `The last ${figures.length} updates`}
        headings={["Sellable", "From", "Event"]}
        rows={steps
          .toReversed()
          .map(({ quantity, from, figure: { retired, eventId } }) => [
            describeQuantity(quantity, retired),
            from,
            retired ? "none" : (eventId ?? "no id"),
          ])}
      />
    </section>
  );
}

export function Ahead({ current }: { current: Current }): JSX.Element {
  const windows = allWindows(current);
  const steps = futureSteps(current, useNow());
  return (
    <section aria-label="Windows">
      {steps.some(({ quantity }) => quantity !== null) && (
        <Plot title="Ahead" steps={steps} dashed />
      )}
      <Listing
        summary={`${formatCount(windows.length, "window")} in this event`}
        headings={["Available", "From", "Until"]}
        rows={windows.map((window) => [
          formatQuantity(window.availableQuantity) +
            (window.fulfillmentAllowed ? "" : " (not allowed)"),
          window.fromTs ?? "no start",
          window.toTs && endOf(window) < NEVER ? window.toTs : "no end",
        ])}
      />
    </section>
  );
}

interface ListingProps {
  summary: string;
  headings: string[];
  rows: string[][];
}

/** A plot's figures as text, for exact values and for readers who cannot point at the plot. */
function Listing({ summary, headings, rows }: ListingProps): JSX.Element {
  return (
    <details>
      <summary>{summary}</summary>
      <table class="list">
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {row.map((text, column) => (
                <td key={headings[column]}>{text}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}
