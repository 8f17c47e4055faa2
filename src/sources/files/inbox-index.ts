import type { BigIntStats, FSWatcher } from "node:fs";
import { join, relative, sep } from "node:path";
import { hasCode } from "../../base/errors.js";
import type { ListedFile } from "./file-location.js";
import * as disk from "./inbox-disk.js";

export interface InboxFile extends ListedFile {
  path: disk.RawPath;
  /** Listed as a file that fails to read, so that it is logged and retried, and holds up no other. */
  failure?: unknown;
}

/** A name in the inbox, with what it was when it was last checked. */
interface Entry {
  key: string;
  path: disk.RawPath;
  identity?: string;
  formerKey?: string;
  file?: InboxFile;
  folder?: Folder;
}

interface Folder {
  realPath: disk.RawPath;
  children: Map<disk.RawPath, Entry>;
  watcher: FSWatcher | null;
  version?: string;
  readAt: number;
}

/** Anything that changed this recently is probably still being written. */
const SETTLE_MS = 150;
/** A refresh checks this many in turn, however large the inbox is. */
const FILES_IN_TURN = 50;
const FOLDERS_IN_TURN = 50;
const CHECKS_AT_ONCE = 100;
/** Some mounts never change a folder's times, so it is read anyway after this long for each name in the inbox. */
const REREAD_MS_PER_ENTRY = 2;

/**
 * What is in the inbox, kept current at a cost that does not grow with it. A refresh checks what
 * the system reported as changed, and a few of the rest in turn, which covers silent mounts.
 */
export class InboxIndex {
  private readonly root: Entry;
  private readonly entries = new Map<disk.RawPath, Entry>();
  private readonly folders = new Set<Entry>();
  private readonly realFolders = new Set<disk.RawPath>();
  private readonly nextEntries = inTurn(this.entries, FILES_IN_TURN);
  private readonly nextFolders = inTurn(this.folders, FOLDERS_IN_TURN);
  private due = new Set<Entry>();
  /** The keys that went during this refresh, by identity, in case they were renamed. */
  private readonly vanished = new Map<string, string>();
  private listing: InboxFile[] | null = null;

  constructor(
    folder: string,
    private readonly abandonedUploadMs: number,
  ) {
    this.root = { key: "", path: disk.rawPathOf(folder) };
    this.entries.set(this.root.path, this.root);
  }

  /** Returns every file that is ready to read. It stops watching when `signal` aborts. */
  async refresh(signal: AbortSignal): Promise<InboxFile[]> {
    signal.addEventListener("abort", this.close);
    const queue = [
      ...new Set([this.root, ...this.nextFolders(), ...this.due, ...this.nextEntries()]),
    ];
    this.due = new Set();
    for (let at = 0; at < queue.length && !signal.aborted; ) {
      const step = queue.slice(at, at + CHECKS_AT_ONCE);
      at += step.length;
      const found = await Promise.all(step.map(({ path }) => disk.inspect(path)));
      for (const [n, entry] of step.entries()) await this.update(entry, found[n] ?? null, queue);
    }
    this.vanished.clear();
    if (signal.aborted) this.close();
    signal.throwIfAborted();
    this.listing ??= Array.from(this.entries.values(), ({ file }) => file).filter((file) => !!file);
    return this.listing;
  }

  /** Has the next refresh check a path. */
  recheck(path: disk.RawPath): void {
    const entry = this.entries.get(path);
    if (entry) this.due.add(entry);
  }

  private readonly close = (): void => this.clear(this.root);

  private async update(
    entry: Entry,
    found: BigIntStats | Error | null,
    queue: Entry[],
  ): Promise<void> {
    // Its folder may have dropped it since it was queued.
    if (this.entries.get(entry.path) !== entry) return;
    try {
      if (found instanceof Error) throw found;
      if (found?.isDirectory()) await this.updateFolder(entry, found, queue);
      else if (found?.isFile()) this.updateFile(entry, found);
      else this.clear(entry);
    } catch (failure) {
      this.clear(entry);
      if (failure !== found && hasCode(failure, "ENOENT")) return;
      this.setFile(entry, { key: entry.key, path: entry.path, version: "unreadable", failure });
    }
  }

  private updateFile(entry: Entry, stats: BigIntStats): void {
    const { key, path } = entry;
    const version = disk.versionOf(stats);
    if (entry.file?.version === version) return;
    this.clear(entry);
    entry.identity = disk.identityOf(stats);
    entry.formerKey = this.vanished.get(entry.identity) ?? entry.formerKey;
    if (isSettled(stats, disk.isUploadName(path) ? this.abandonedUploadMs : SETTLE_MS)) {
      const { formerKey } = entry;
      this.setFile(entry, { key, path, version, size: Number(stats.size), formerKey });
    } else {
      this.due.add(entry);
    }
  }

  private async updateFolder(entry: Entry, stats: BigIntStats, queue: Entry[]): Promise<void> {
    const identity = disk.identityOf(stats);
    if (entry.identity !== identity || entry.file) this.clear(entry);
    entry.identity = identity;
    const folder = entry.folder ?? (await this.openFolder(entry));
    if (!folder) return;
    const version = disk.versionOf(stats);
    const isFresh = performance.now() - folder.readAt < this.entries.size * REREAD_MS_PER_ENTRY;
    if (folder.version === version && isFresh) return;

    // Another change within the same tick of the clock would leave the version as it is.
    folder.version = isSettled(stats, SETTLE_MS) ? version : undefined;
    folder.readAt = performance.now();
    const names = new Set(await disk.visibleNames(entry.path));
    for (const [name, child] of folder.children) {
      if (names.delete(name)) continue;
      folder.children.delete(name);
      this.remove(child);
    }
    for (const name of names) {
      const key = entry.key ? `${entry.key}/${disk.textOf(name)}` : disk.textOf(name);
      const child = { key, path: entry.path + sep + name };
      folder.children.set(name, child);
      this.entries.set(child.path, child);
      queue.push(child);
    }
  }

  /** Null where it is a link to a folder that is read under another name, so links cannot loop. */
  private async openFolder(entry: Entry): Promise<Folder | null> {
    const realPath = await disk.resolveLinks(entry.path);
    const inbox = this.root.folder?.realPath ?? realPath;
    const steps = relative(inbox, realPath).split(sep);
    if (steps.every((step) => step === "..")) {
      throw new Error("It links to a folder that holds the inbox.");
    }
    const hasOwnName =
      !steps.some(disk.isHidden) && join(this.root.path, ...steps) !== join(entry.path);
    if (hasOwnName || this.realFolders.has(realPath)) return null;

    const watcher = disk.watchFolder(entry.path, (name) => {
      this.due.add(entry);
      this.recheck(entry.path + sep + name);
    });
    entry.folder = { realPath, children: new Map(), watcher, readAt: 0 };
    this.folders.add(entry);
    this.realFolders.add(realPath);
    return entry.folder;
  }

  private setFile(entry: Entry, file: InboxFile | undefined): void {
    if (entry.file !== file) this.listing = null;
    entry.file = file;
  }

  /** Keeps the name, and forgets what it held. */
  private clear(entry: Entry): void {
    this.setFile(entry, undefined);
    const { folder } = entry;
    if (!folder) return;
    entry.folder = undefined;
    folder.watcher?.close();
    this.folders.delete(entry);
    this.realFolders.delete(folder.realPath);
    for (const child of folder.children.values()) this.remove(child);
  }

  private remove(entry: Entry): void {
    this.clear(entry);
    this.entries.delete(entry.path);
    if (entry.identity) this.vanished.set(entry.identity, entry.key);
  }
}

function isSettled({ ctimeMs }: BigIntStats, forMs: number): boolean {
  return Math.abs(Date.now() - Number(ctimeMs)) > forMs;
}

/** Each call gives the next `count` of a collection that may change, and starts again at its end. */
function inTurn(all: { values(): Iterator<Entry> }, count: number): () => Entry[] {
  let rest = all.values();
  return () => {
    const turn: Entry[] = [];
    while (turn.length < count) {
      const { done, value } = rest.next();
      if (done) break;
      turn.push(value);
    }
    if (turn.length < count) rest = all.values();
    return turn;
  };
}
