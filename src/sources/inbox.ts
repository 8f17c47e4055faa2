import type { BigIntStats } from "node:fs";
import { mkdir, open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf, StartupError } from "../errors.js";
import { KiB } from "../limits.js";
import { FileChanged, type FileLocation, type ListedFile } from "./file-location.js";

const SHORTEST_REST_MS = 200;
/** A file that changed this recently is probably still being written. */
const SETTLE_MS = 150;

/**
 * A folder that is watched for files. They stay where they are: one that was moved away would
 * take with it whatever a slow writer still appends.
 */
export class Inbox implements FileLocation {
  readonly name = "inbox";
  readonly leaseMs = null;

  private constructor(private readonly folder: string) {}

  static async open(folder: string): Promise<Inbox> {
    await mkdir(folder, { recursive: true }).catch((error) => {
      throw new StartupError(
        `Cannot create the inbox ${folder}: ${messageOf(error)}. Set INBOX_DIR.`,
      );
    });
    return new Inbox(folder);
  }

  /** Polling also works on network and container mounts. It takes at most a twentieth of the time. */
  restMs(listingMs: number): number {
    return Math.max(SHORTEST_REST_MS, Math.min(listingMs * 20, 5_000));
  }

  originOf(key: string): string {
    return `inbox/${key}`;
  }

  async *list(): AsyncGenerator<ListedFile[]> {
    await mkdir(this.folder, { recursive: true });
    yield* this.listFolder("");
  }

  async *read({ key, version }: ListedFile): AsyncGenerator<Buffer> {
    const file = await open(join(this.folder, key)).catch((error) => {
      throw hasCode(error, "ENOENT") ? new FileChanged() : error;
    });
    try {
      for await (const chunk of file.createReadStream({
        highWaterMark: 256 * KiB,
        autoClose: false,
      })) {
        // Half a line from before an overwrite and half from after could pass for an event.
        if (versionOf(await file.stat({ bigint: true })) !== version) throw new FileChanged();
        yield chunk;
      }
    } finally {
      await file.close();
    }
  }

  private async *listFolder(prefix: string): AsyncGenerator<ListedFile[]> {
    const entries = await readdir(join(this.folder, prefix), { withFileTypes: true });
    // Editors, rsync and file managers keep their own files under a leading dot.
    const visible = entries.filter(({ name }) => !name.startsWith("."));
    const files = await Promise.all(visible.map(({ name }) => this.describe(prefix + name)));
    yield files.filter((file) => file !== null);
    for (const entry of visible) {
      if (entry.isDirectory() && entry.name !== "lost+found")
        yield* this.listFolder(`${prefix}${entry.name}/`);
    }
  }

  private async describe(key: string): Promise<ListedFile | null> {
    const stats = await stat(join(this.folder, key), { bigint: true }).catch(() => null);
    if (!stats?.isFile()) return null;
    const settled = Math.abs(Date.now() - Number(stats.ctimeMs)) > SETTLE_MS;
    return settled ? { key, version: versionOf(stats) } : null;
  }
}

/** A copy can keep a file's size and modification time, but nothing can keep its change time. */
function versionOf({ size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${size}-${mtimeNs}-${ctimeNs}`;
}
