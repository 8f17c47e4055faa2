import type { Database } from "../../store/connection/database.js";
import {
  type FileRecord,
  forgetFiles,
  setRecordsExpiry,
} from "../../store/source-state/source-files.js";
import type { FileLocation } from "./file-location.js";

/** How often a replica compares the database's record of files with its listing. */
export const SWEEP_MS = 86_400_000;
/** Several sweeps long, so that the replica which has a file gets to say so. */
const UNCLAIMED_MS = 7 * SWEEP_MS;

/**
 * Drops the records of files that went while no replica saw it. `records` must be from before the
 * listing began, or another replica's newest file would look gone.
 */
export async function sweepRecords(
  database: Database,
  { name, hasUnseenFiles }: FileLocation,
  records: FileRecord[],
  listed: Map<string, string>,
): Promise<void> {
  const isListed = ({ key, version }: FileRecord): boolean => listed.get(key) === version;
  const unlisted = records.filter((record) => !isListed(record));
  if (!hasUnseenFiles) return forgetFiles(database, name, unlisted);

  const claimed = records.filter((record) => isListed(record) && record.expired !== null);
  const doubted = unlisted.filter(({ expired }) => expired === null);
  const unclaimed = unlisted.filter(({ expired }) => expired);
  await setRecordsExpiry(database, name, claimed, null);
  await setRecordsExpiry(database, name, doubted, UNCLAIMED_MS);
  await forgetFiles(database, name, unclaimed);
}
