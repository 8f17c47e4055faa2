import type { Cursor } from "../availability/cursor.js";
import type { Database } from "./database.js";

/** The cursor of the last change committed. */
export async function readHead(database: Database): Promise<Cursor> {
  const { position, token } = await database.use((prisma) =>
    prisma.logBound.findFirstOrThrow({ where: { name: "head" } }),
  );
  return { position: Number(position), token };
}
