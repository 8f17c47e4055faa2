import type { Database, Transaction } from "../connection/database.js";

/** Converts stored rows a few at a time, which SQL alone could not do, or not beside writers. */
export interface DataMigration {
  /** Its row in `data_migration`, which a schema migration adds. */
  name: string;
  /** Converts the rows that follow `after`. Gives where to go on from, or null at the end. */
  step(transaction: Transaction, after: string): Promise<string | null>;
}

/** Takes one step, in turn with other replicas. Returns whether more may be due at once. */
export function advance(database: Database, { name, step }: DataMigration): Promise<boolean> {
  return database.transaction(async (transaction) => {
    const [row] = await transaction.$queryRaw<{ after: string }[]>`
      SELECT after FROM data_migration WHERE name = ${name} FOR UPDATE`;
    if (!row) return false;
    const after = await step(transaction, row.after);
    if (after === row.after) return false;
    if (after === null) await transaction.dataMigration.delete({ where: { name } });
    else await transaction.dataMigration.update({ where: { name }, data: { after } });
    return after !== null;
  });
}
