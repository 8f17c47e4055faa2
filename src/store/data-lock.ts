import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { StartupError } from "../errors.js";

interface FileLocks {
  tryLock(descriptor: number): boolean;
}

/**
 * Keeps a second process out of a data folder, where both would succeed and lose rows. The lock
 * is the kernel's, so it ends with its process, however that ends. Returns the unlock.
 */
export async function lockDataFolder(folder: string): Promise<() => Promise<void>> {
  // Pinned in package.json: 1.6.0 crashes Node 20.
  const { tryLock }: FileLocks = createRequire(import.meta.url)("fs-native-extensions");
  const file = await open(join(folder, "lock"), "a+");
  if (tryLock(file.fd)) return () => file.close();
  await file.close();
  throw new StartupError(
    `The data folder ${folder} is locked by another Freshstock. Stop it, or set DATA_DIR.`,
  );
}
