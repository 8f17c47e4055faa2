import { EventEmitter, once } from "node:events";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";

export interface WorkerData {
  folder: string;
  wasm: object;
}

/** Messages of PostgreSQL's protocol, end to end. Each batch gets one reply. */
export type Request = { bytes: Uint8Array; lengths: number[] } | "close";

export type Report =
  | { type: "ready" }
  | { type: "reply"; bytes: Uint8Array }
  | { type: "full" | "crashed"; reason: string };

/** Why a thread ended. */
export interface Ending {
  reason: string;
  /** Whether the disk had refused a write during the last request. */
  diskFull: boolean;
  /** Whether it was closed or terminated, and did not fail. */
  requested: boolean;
}

interface Events {
  ready: [];
  reply: [bytes: Uint8Array];
  full: [reason: string];
}

/** TypeScript declares it for browsers only. */
declare const WebAssembly: { compile(bytes: Uint8Array): Promise<object> };

let compiled: Promise<object> | undefined;

/** The thread that runs PGlite, so that a long statement holds up nothing but other statements. */
export class EmbeddedThread extends EventEmitter<Events> {
  /** Null once it takes requests, or else why it could not start. */
  readonly started: Promise<Ending | null>;
  readonly ended: Promise<Ending>;
  private readonly worker: Worker;
  private readonly ending: Ending = { reason: "it was stopped", diskFull: false, requested: false };

  static async spawn(folder: string): Promise<EmbeddedThread> {
    // Compiled once, for all of this process's threads.
    const dist = dirname(createRequire(import.meta.url).resolve("@electric-sql/pglite"));
    compiled ??= readFile(join(dist, "pglite.wasm")).then((bytes) => WebAssembly.compile(bytes));
    return new EmbeddedThread({ folder, wasm: await compiled });
  }

  private constructor(workerData: WorkerData) {
    super();
    this.worker = new Worker(new URL("./embedded-worker.js", import.meta.url), { workerData });
    this.worker.on("message", (report: Report) => this.receive(report));
    this.worker.on("error", (error) => this.receive({ type: "crashed", reason: messageOf(error) }));
    this.ended = new Promise((resolve) => this.worker.once("exit", () => resolve(this.ending)));
    this.started = Promise.race([once(this, "ready").then(() => null), this.ended]);
  }

  send(messages: Uint8Array[]): void {
    const bytes = new Uint8Array(Buffer.concat(messages));
    const request: Request = { bytes, lengths: messages.map(({ length }) => length) };
    this.worker.postMessage(request, [bytes.buffer]);
  }

  /** Shuts PostgreSQL down, after the statement that is running. */
  close(): Promise<Ending> {
    this.ending.requested = true;
    this.worker.postMessage("close" satisfies Request);
    return this.ended;
  }

  /** Ends it in mid-statement. The next start recovers, as after a kill. */
  terminate(): void {
    this.ending.requested = true;
    void this.worker.terminate();
  }

  private receive(report: Report): void {
    switch (report.type) {
      case "ready":
        this.emit("ready");
        break;
      case "reply":
        this.ending.diskFull = false;
        this.emit("reply", report.bytes);
        break;
      case "full":
        this.ending.diskFull = true;
        this.emit("full", report.reason);
        break;
      case "crashed":
        Object.assign(this.ending, { reason: report.reason, requested: false });
    }
  }
}
