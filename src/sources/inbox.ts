import { isUtf8 } from "node:buffer";
import type { BigIntStats, Dirent } from "node:fs";
import { mkdir, open, readdir, stat } from "node:fs/promises";
import { sep } from "node:path";
import { hasCode, messageOf, StartupError } from "../errors.js";
import { FileChanged, type FileLocation, type ListedFile } from "./file-location.js";

interface Entry {
  key: string;
  /** Bytes, because a name need not be UTF-8. */
  path: Buffer;
}

interface InboxFile extends Entry, ListedFile {
  failure?: unknown;
}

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

  async *list(): AsyncGenerator<InboxFile[]> {
    await mkdir(this.folder, { recursive: true });
    yield* listFolder({ key: "", path: Buffer.from(this.folder) });
  }

  async *read({ path, version, failure }: InboxFile): AsyncGenerator<Buffer> {
    if (failure) throw failure;
    const file = await open(path).catch((error) => {
      throw hasCode(error, "ENOENT") ? new FileChanged() : error;
    });
    try {
      for await (const chunk of file.createReadStream({ autoClose: false })) {
        // Half a line from before an overwrite and half from after could pass for an event.
        if (versionOf(await file.stat({ bigint: true })) !== version) throw new FileChanged();
        yield chunk;
      }
    } finally {
      await file.close();
    }
  }
}

async function* listFolder(folder: Entry): AsyncGenerator<InboxFile[]> {
  let children: Dirent<Buffer>[];
  try {
    children = await readdir(folder.path, { withFileTypes: true, encoding: "buffer" });
  } catch (error) {
    return yield unreadable(folder, error);
  }
  // Editors, rsync and file managers keep their own files under a leading dot.
  const visible = children.filter(({ name }) => !/^(\.|lost\+found$)/.test(name.toString()));
  const files = await Promise.all(visible.map(({ name }) => describe(entryOf(folder, name))));
  yield files.flat();
  for (const child of visible) {
    if (child.isDirectory()) yield* listFolder(entryOf(folder, child.name));
  }
}

function entryOf(folder: Entry, name: Buffer): Entry {
  const text = isUtf8(name) ? name.toString() : encodeURIComponent(name.toString("latin1"));
  return {
    key: folder.key ? `${folder.key}/${text}` : text,
    path: Buffer.concat([folder.path, Buffer.from(sep), name]),
  };
}

async function describe(entry: Entry): Promise<InboxFile[]> {
  try {
    const stats = await stat(entry.path, { bigint: true });
    const settled = Math.abs(Date.now() - Number(stats.ctimeMs)) > SETTLE_MS;
    return stats.isFile() && settled ? [{ ...entry, version: versionOf(stats) }] : [];
  } catch (error) {
    return unreadable(entry, error);
  }
}

/** Listed as a file that fails to read, so that it is logged and retried, and holds up no other. */
function unreadable(entry: Entry, failure: unknown): InboxFile[] {
  return hasCode(failure, "ENOENT") ? [] : [{ ...entry, version: "unreadable", failure }];
}

/** A copy can keep a file's size and modification time, but nothing can keep its change time. */
function versionOf({ size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${size}-${mtimeNs}-${ctimeNs}`;
}
