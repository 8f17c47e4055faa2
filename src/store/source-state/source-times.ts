import type { Database } from "../connection/database.js";
import type { Source } from "../generated/client.js";

export type SourceStatus = Source;
export type SourceTimes = Omit<Source, "lastError">;

/** Moves a source's times forward. Replicas report in any order, so the later time stays. */
export function saveSourceTimes(database: Database, times: SourceTimes): Promise<void> {
  return database.use(async (prisma) => {
    await prisma.source.createMany({ data: times, skipDuplicates: true });
    for (const field of ["lastReceivedAt", "lastAcceptedAt"] as const) {
      const time = times[field];
      if (!time) continue;
      await prisma.source.updateMany({
        where: { name: times.name, OR: [{ [field]: null }, { [field]: { lt: time } }] },
        data: { [field]: time },
      });
    }
  });
}

export function listSourceTimes(database: Database, names: string[]): Promise<SourceTimes[]> {
  return database.use((prisma) =>
    prisma.source.findMany({
      where: { name: { in: names } },
      omit: { lastError: true },
      orderBy: { name: "asc" },
    }),
  );
}
