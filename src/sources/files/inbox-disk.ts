import { isUtf8 } from "node:buffer";
import { type BigIntStats, type FSWatcher, stat, watch } from "node:fs";
import { lstat, readdir, realpath } from "node:fs/promises";
import { promisify } from "node:util";
import { hasCode } from "../../base/errors.js";

/** A path or a name with one character for each byte, because it need not be UTF-8. */
export type RawPath = string;

/** Editors, rsync and file managers keep their own files under a leading dot. */
const HIDDEN = /^(\.|lost\+found$)/;
/** What browsers, SFTP clients and copy tools call a file until all of it has arrived. */
const UPLOAD_NAME = /\.(part|filepart|partial|crdownload|download|uploading|te?mp|_copying_)$/i;

/** It takes less processor time than its twin in fs/promises. */
const statOf = promisify(stat);

export function rawPathOf(path: string): RawPath {
  return Buffer.from(path).toString("latin1");
}

export function bytesOf(path: RawPath): Buffer {
  return Buffer.from(path, "latin1");
}

/** A name as it stands in a file's key, which is a storage format. */
export function textOf(name: RawPath): string {
  const bytes = bytesOf(name);
  return isUtf8(bytes) ? bytes.toString() : encodeURIComponent(name);
}

export function isHidden(name: RawPath): boolean {
  return HIDDEN.test(name);
}

export function isUploadName(path: RawPath): boolean {
  return UPLOAD_NAME.test(path);
}

/** A copy can keep a file's size and modification time, but nothing can keep its change time. */
export function versionOf({ size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${size}-${mtimeNs}-${ctimeNs}`;
}

/** What a rename keeps. An inode's number alone is soon reused. */
export function identityOf({ ino, birthtimeNs }: BigIntStats): string {
  return `${ino}-${birthtimeNs}`;
}

/** Follows links. Null where nothing is there: a link that leads nowhere is an error. */
export function inspect(path: RawPath): Promise<BigIntStats | Error | null> {
  return statOf(bytesOf(path), { bigint: true }).catch(async (error: Error) => {
    const isGone = hasCode(error, "ENOENT") && !(await lstat(bytesOf(path)).catch(() => null));
    return isGone ? null : error;
  });
}

export async function visibleNames(folder: RawPath): Promise<RawPath[]> {
  return (await readdir(bytesOf(folder), "latin1")).filter((name) => !isHidden(name));
}

export function resolveLinks(path: RawPath): Promise<RawPath> {
  return realpath(bytesOf(path), "latin1");
}

/** Only ever a hint: network mounts send nothing, and the system may have no watches left. */
export function watchFolder(folder: RawPath, onChange: (name: RawPath) => void): FSWatcher | null {
  try {
    const options = { persistent: false, encoding: "latin1" } as const;
    return watch(bytesOf(folder), options, (_, name) => onChange(name ?? "")).on("error", () => {});
  } catch {
    return null;
  }
}
