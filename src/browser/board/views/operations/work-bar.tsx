import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatCount, formatQuantity } from "../../format.js";
import type { LetterWork, Run } from "../../queries/letter-work.js";

/** Stays in view over any page: a run's progress and its Stop, or what the last action came to. */
export function WorkBar({ work }: { work: LetterWork }): JSX.Element {
  const { run, report } = work;
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (run) button.current?.focus();
  }, [run?.controller]);

  const dismiss = (): void => work.setReport(undefined);
  return (
    <div class="work-bar">
      <p class="outcome" aria-live="polite">
        {run ? describe(run) : report?.message}
      </p>
      {run && (
        <div class="progress">
          <progress value={run.done} max={run.total} aria-label="Progress" />
          {formatQuantity(run.done)} done
        </div>
      )}
      {(run || report?.lasting) && (
        // A second click or Escape that was meant for Stop must not dismiss the report unread.
        <button
          ref={button}
          type="button"
          onClick={({ detail: clicks }) => clicks < 2 && (run ? work.stop() : dismiss())}
          onKeyDown={({ key }) => key === "Escape" && work.stop()}
        >
          {run ? "Stop" : "Dismiss"}
        </button>
      )}
    </div>
  );
}

function describe({ action, total, controller }: Run): string {
  return controller.signal.aborted ? "Stopping…" : `${action}ing ${formatCount(total, "letter")}…`;
}
