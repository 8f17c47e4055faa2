import type { Client } from "graphql-ws";
import { useEffect, useState } from "preact/hooks";
import type { LetterId } from "./admin-operations.js";
import { type Action, actOnLetters } from "./letter-actions.js";

/** A replay or discard of many letters. */
export interface Run {
  action: Action;
  done: number;
  total: number;
  /** Aborting it ends the run once the call in flight is answered. */
  controller: AbortController;
}

export interface Report {
  message: string;
  /** A run may end while nobody looks, so its report stays until it is dismissed. */
  lasting?: boolean;
}

export interface LetterWork {
  run: Run | undefined;
  runsEnded: number;
  report: Report | undefined;
  setReport(report: Report | undefined): void;
  start(client: Client, action: Action, letters: LetterId[]): void;
  stop(): void;
}

const REPORT_MS = 12_000;

/** What is being done to dead letters, and what came of it. It outlasts a change of view. */
export function useLetterWork(): LetterWork {
  const [run, setRun] = useState<Run>();
  const [runsEnded, setRunsEnded] = useState(0);
  const [report, setReport] = useState<Report>();
  const controller = run?.controller;

  useEffect(() => {
    if (!controller) return;
    const askFirst = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", askFirst, { signal: controller.signal });
    // Also when the key is forgotten.
    return () => controller.abort();
  }, [controller]);

  useEffect(() => {
    if (!report || report.lasting) return;
    const timer = setTimeout(() => setReport(undefined), REPORT_MS);
    return () => clearTimeout(timer);
  }, [report]);

  const start = async (client: Client, action: Action, letters: LetterId[]): Promise<void> => {
    const controller = new AbortController();
    const onProgress = (done: number): void =>
      setRun({ action, done, total: letters.length, controller });
    const message = await actOnLetters(client, action, letters, controller.signal, onProgress);
    setRun(undefined);
    setRunsEnded((count) => count + 1);
    setReport({ message, lasting: true });
  };
  const stop = (): void => {
    controller?.abort();
    setRun((run) => run && { ...run });
  };
  return { run, runsEnded, report, setReport, start, stop };
}
