import { resolve } from "node:path";
import { parseArgs } from "node:util";

export interface Options {
  workloads: string[];
  rounds: number;
  seconds: number;
  alone: boolean;
  small: boolean;
  profile: string | undefined;
  beside: string | undefined;
  help: boolean;
}

export const USAGE = `Usage: npm run bench -- [WORKLOAD…] [OPTION…]

  --rounds N     rounds of each measurement (3)
  --seconds N    length of a round (4)
  --alone        leave out the peers and the bare upsert
  --small        a twentieth of the sockets, files and large tables: to try the harness
  --beside DIR   measure another built checkout of Freshstock too, such as the last release
  --profile DIR  write a CPU profile of each Freshstock process there

BENCH_DATABASE_URL names a PostgreSQL server on loopback, in which the benchmark creates and drops
its own databases. Without it, a throwaway server is started from \`pg_config --bindir\`.`;

export function readOptions(args: string[]): Options {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      rounds: { type: "string", default: "3" },
      seconds: { type: "string", default: "4" },
      alone: { type: "boolean", default: false },
      small: { type: "boolean", default: false },
      profile: { type: "string" },
      beside: { type: "string" },
      help: { type: "boolean", default: false },
    },
  });
  const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be 1, 2, 3…");
  if (!Number.isFinite(seconds) || seconds <= 0) throw new Error("--seconds must be above 0.");
  const profile = values.profile && resolve(values.profile);
  const beside = values.beside && resolve(values.beside);
  return { ...values, workloads: positionals, rounds, seconds, profile, beside };
}
