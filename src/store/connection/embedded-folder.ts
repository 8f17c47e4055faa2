import { open, readdir, rename, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { StartupError } from "../../base/errors.js";
import { Semaphore } from "../../overload/semaphore.js";

const PARALLEL_SYNCS = 16;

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

/** A first start that is cut short would leave a broken folder, so it is built aside and moved in. */
export async function createAtomically(
  folder: string,
  fill: (aside: string) => Promise<void>,
): Promise<void> {
  const aside = `${folder}.new`;
  await rm(aside, { recursive: true, force: true });
  try {
    await fill(aside);
    const names = await readdir(aside, { recursive: true });
    const syncs = new Semaphore(PARALLEL_SYNCS);
    await Promise.all([".", ...names].map((name) => syncs.run(() => sync(join(aside, name)))));
    await rename(aside, folder);
    await sync(dirname(folder));
    await syncParents(resolve(dirname(folder)));
  } finally {
    // If it filled the disk, that space is given back.
    await rm(aside, { recursive: true, force: true });
  }
}

/** They may be as new as the folder. One that cannot be synced, such as another user's, is not. */
async function syncParents(folder: string): Promise<void> {
  for (let path = folder; path !== dirname(path); path = dirname(path)) {
    await sync(dirname(path)).catch(() => {});
  }
}

async function sync(path: string): Promise<void> {
  // Windows syncs only a file that is open for writing, and never a folder.
  const windows = process.platform === "win32";
  const file = await open(path, windows ? "r+" : "r");
  try {
    if (!windows || (await file.stat()).isFile()) await file.sync();
  } finally {
    await file.close();
  }
}
