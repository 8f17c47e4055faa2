import { formatNumber, type Series } from "./report.ts";
import type { Run } from "./run.ts";

export interface Entrant {
  name: string;
  /** Gives one sample, or throws where the round does not count. */
  measure(seconds: number): Promise<number>;
}

/** V8 goes on optimising a server for ten seconds or more. */
const WARM_UP_ROUNDS = 4;

/** Warms each entrant up, then alternates them, so that the machine's drift falls on all alike. */
export async function alternate(
  { name, options }: Run,
  entrants: Entrant[],
  { warmUp = true } = {},
): Promise<[Series, ...Series[]]> {
  for (const entrant of warmUp ? entrants : []) {
    await entrant.measure(options.seconds * WARM_UP_ROUNDS);
  }
  const turns = entrants.map((entrant) => ({ entrant, samples: [] as number[] }));
  for (let round = 1; round <= options.rounds; round++) {
    for (const { entrant, samples } of round % 2 ? turns : turns.toReversed()) {
      const sample = await entrant.measure(options.seconds);
      console.error(`${name}, round ${round}, ${entrant.name}: ${formatNumber(sample)}`);
      samples.push(sample);
    }
  }
  const series = turns.map(({ entrant, samples }) => ({ name: entrant.name, samples }));
  return series as [Series, ...Series[]];
}
