import { Ledger } from "../data/ledger.ts";
import { ONE_PRODUCT, ONE_RECORD, reader } from "../load/reads.ts";
import { BATCH, ONE_EVENT, writer } from "../load/writes.ts";
import type { Result } from "../report.ts";
import { alternate } from "../rounds.ts";
import type { Run } from "../run.ts";
import { startFreshstock } from "../servers/freshstock.ts";
import { seed } from "../servers/server.ts";

export async function embedded(run: Run): Promise<Result[]> {
  const server = await startFreshstock(run, null, new Ledger());
  await seed(server);
  const series = await alternate(run, [
    ...[ONE_RECORD, ONE_PRODUCT].map((read) => ({ ...reader(server, read), name: read.label })),
    ...[ONE_EVENT, BATCH].map((write) => ({ ...writer(server, write), name: write.label })),
  ]);
  return series.map(({ name, samples }) => ({ label: `Embedded database. ${name}`, samples }));
}
