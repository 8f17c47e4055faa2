import type { JSX } from "preact";
import type { Current, Figure } from "../api/operations.js";
import { formatQuantity } from "../format.js";
import { futureSteps, pastSteps } from "../steps.js";
import { Plot } from "./plot.js";

export function History({ figures }: { figures: Figure[] }): JSX.Element {
  return (
    <section aria-label="History">
      <Plot title="History" steps={pastSteps(figures, Date.now())} />
      <Listing
        summary={figures.length === 1 ? "1 update" : `The last ${figures.length} updates`}
        headings={["Sellable", "computeTs", "Event"]}
        rows={figures.map(({ sellableQuantity, computeTs, eventId }) => [
          formatQuantity(sellableQuantity),
          computeTs,
          eventId ?? "no id",
        ])}
      />
    </section>
  );
}

export function Windows({ current }: { current: Current }): JSX.Element {
  const windows = [current.currentAvailability, ...current.futureAvailability];
  return (
    <section aria-label="Windows">
      <Plot title="Ahead" steps={futureSteps(windows, Date.now())} dashed />
      <Listing
        summary={`${windows.length === 1 ? "1 window" : `${windows.length} windows`} in this event`}
        headings={["Available", "From", "Until"]}
        rows={windows.map(({ availableQuantity, fulfillmentAllowed, fromTs, toTs }) => [
          formatQuantity(availableQuantity) + (fulfillmentAllowed ? "" : " (not allowed)"),
          fromTs ?? "open",
          toTs ?? "open",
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
