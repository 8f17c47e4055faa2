import type { JSX } from "preact";
import { endOf, NEVER } from "../../../../domain/figure.js";
import { serviceNow } from "../../clock.js";
import { formatCount, formatQuantity } from "../../format.js";
import type { Current, Figure } from "../../queries/operations.js";
import { futureSteps, pastSteps } from "../../steps.js";
import { allWindows } from "../../windows.js";
import { Plot } from "./plot.js";

interface HistoryProps {
  figures: Figure[];
  current: Current | undefined;
}

export function History({ figures, current }: HistoryProps): JSX.Element {
  return (
    <section aria-label="History">
      <Plot title="History" steps={pastSteps(figures, current, serviceNow())} />
      <Listing
        summary={figures.length === 1 ? "1 update" : `The last ${figures.length} updates`}
        headings={["Sellable", "computeTs", "Event"]}
        rows={figures.map(({ sellableQuantity, known, computeTs, eventId, retired }) =>
          retired
            ? ["Retired", computeTs, "none"]
            : [known ? formatQuantity(sellableQuantity) : "Unknown", computeTs, eventId ?? "no id"],
        )}
      />
    </section>
  );
}

export function Ahead({ current }: { current: Current }): JSX.Element {
  const windows = allWindows(current);
  const steps = futureSteps(current, serviceNow());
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
