/**
 * Resolves at the first SIGTERM or SIGINT. Later ones are passed over, because npm and a terminal
 * both pass on one Ctrl-C. A stop is bounded in time, and SIGKILL loses nothing acknowledged.
 */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => resolve());
  });
}
