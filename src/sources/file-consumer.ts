import { hasCode, messageOf } from "../errors.js";
import { backoffMs, pause, runInBackground } from "../loops.js";
import {
  type FileVersion,
  findDoneFiles,
  forgetFile,
  leaseFile,
  markFileDone,
  releaseLease,
  renewLease,
} from "../store/source-files.js";
import { FileChanged, type FileLocation, type ListedFile } from "./file-location.js";
import { ingestFile } from "./ingest-file.js";
import type { Source, SourceContext } from "./source.js";

/** A source that ingests each version of each file in a location. */
export function fileSource(location: FileLocation): Source {
  return {
    names: [location.name],
    start: (context) =>
      runInBackground((signal) => new FileConsumer(context, location, signal).run()),
  };
}

interface Failure {
  version: string;
  failures: number;
  retryAt: number;
}

class FileConsumer {
  /** The version that is done of each key, so that a quiet poll asks the database nothing. */
  private readonly done = new Map<string, string>();
  /** Files that could not be read. They wait their turn, and hold up no others. */
  private readonly failed = new Map<string, Failure>();

  constructor(
    private readonly context: SourceContext,
    private readonly location: FileLocation,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    const { location, signal } = this;
    let failures = 0;
    while (!signal.aborted) {
      try {
        const listingMs = await this.poll();
        failures = 0;
        await pause(location.restMs(listingMs), signal);
      } catch (error) {
        if (signal.aborted) return;
        this.context.log.warn(
          { source: location.name, cause: messageOf(error) },
          "Cannot poll for files",
        );
        await pause(backoffMs(++failures), signal);
      }
    }
  }

  /** Returns the time that went on listing. */
  private async poll(): Promise<number> {
    const listed = new Set<string>();
    let listingMs = 0;
    let since = performance.now();
    for await (const page of this.location.list(this.signal)) {
      listingMs += performance.now() - since;
      for (const { key } of page) listed.add(key);
      for (const file of await this.findNew(page)) await this.consume(file);
      since = performance.now();
    }
    for (const key of this.failed.keys()) if (!listed.has(key)) this.failed.delete(key);
    for (const key of this.done.keys()) if (!listed.has(key)) await this.forget(key);
    return listingMs;
  }

  private async findNew(page: ListedFile[]): Promise<ListedFile[]> {
    const unknown = page.filter(({ key, version }) => this.done.get(key) !== version);
    if (unknown.length === 0) return [];
    for (const { key } of unknown) await this.forget(key);
    const done = await findDoneFiles(this.context.database, this.location.name, unknown);
    for (const [key, version] of done) this.done.set(key, version);
    return unknown.filter(({ key }) => !done.has(key));
  }

  /** Drops the record of a version that is gone, which keeps the table as small as the location. */
  private async forget(key: string): Promise<void> {
    const version = this.done.get(key);
    if (version === undefined) return;
    await forgetFile(this.context.database, { source: this.location.name, key, version });
    this.done.delete(key);
  }

  private async consume(listed: ListedFile): Promise<void> {
    const { context, location, signal } = this;
    signal.throwIfAborted();
    if (this.failed.get(listed.key)?.version !== listed.version) this.failed.delete(listed.key);
    const { failures = 0, retryAt = 0 } = this.failed.get(listed.key) ?? {};
    if (Date.now() < retryAt) return;

    const file = { source: location.name, key: listed.key, version: listed.version };
    const origin = location.originOf(file.key);
    try {
      await this.withLease(file, async () => {
        const counts = await ingestFile(context, location, listed, signal);
        await markFileDone(context.database, file);
        this.done.set(file.key, file.version);
        this.failed.delete(file.key);
        context.log[counts.invalid > 0 ? "warn" : "info"](
          { file: origin, ...counts },
          "Ingested a file",
        );
      });
    } catch (error) {
      if (signal.aborted || hasCode(error, "UNAVAILABLE")) throw error;
      // A version that is gone is no fault, unless it goes on being listed.
      if (failures > 0 || !(error instanceof FileChanged)) {
        context.log.warn(
          { file: origin, cause: messageOf(error) },
          "Cannot read a file: will retry",
        );
      }
      this.failed.set(file.key, {
        version: file.version,
        failures: failures + 1,
        retryAt: Date.now() + backoffMs(failures + 1),
      });
    }
  }

  /** A lease only saves work: where two replicas do read one file, its events are duplicates. */
  private async withLease(file: FileVersion, work: () => Promise<void>): Promise<void> {
    const { database } = this.context;
    const { leaseMs } = this.location;
    if (leaseMs === null) return work();
    if (!(await leaseFile(database, file, leaseMs))) return;

    const renewal = setInterval(
      () => renewLease(database, file, leaseMs).catch(() => {}),
      leaseMs / 3,
    );
    try {
      await work();
    } catch (error) {
      clearInterval(renewal);
      await releaseLease(database, file).catch(() => {});
      throw error;
    } finally {
      clearInterval(renewal);
    }
  }
}
