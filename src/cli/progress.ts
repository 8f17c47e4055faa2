import { SingleBar } from "cli-progress";

/** Once started, it draws on standard error, and only where that is a terminal. */
export function progressBar(format: string): SingleBar {
  return new SingleBar({ format, clearOnComplete: true, linewrap: true });
}

/** The total of a bar that only counts. */
export const UNKNOWN_TOTAL = Number.MAX_SAFE_INTEGER;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
