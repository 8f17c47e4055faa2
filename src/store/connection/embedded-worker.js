// Runs PGlite on a thread of its own. It is JavaScript, checked by tsc, so that Node can load it
// from src/ as well as from dist/.
import fs from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";

/** @import { MessagePort } from "node:worker_threads" */
/** @import { Report, Request, WorkerData } from "./embedded-thread.js" */

/**
 * The parts of Emscripten's file system that PGlite's types leave out.
 * @typedef {{ nfd: number, node: { isFolder: boolean } }} Stream
 * @typedef {object} HostFiles
 * @property {(operation: () => unknown) => unknown} tryFSOperation Converts a Node error to an errno.
 * @property {{ fsync?: (stream: Stream) => number }} stream_ops
 */

const START_PARAMS = [
  ...PGlite.defaultStartParams.filter((parameter) => parameter !== "-F"),
  "--fsync=on",
  // Emscripten's fdatasync does nothing.
  "--wal_sync_method=fsync",
  // Its fallocate reserves nothing, so a full disk would fail a checkpoint and not the write.
  "--file_extend_method=write_zeros",
  // Otherwise the write-ahead log keeps the size of its largest burst.
  "--wal_recycle=off",
];

/** A full disk, a spent quota and a limit on a file's size. PostgreSQL knows only the first. */
const OUT_OF_SPACE = ["ENOSPC", "EDQUOT", "EFBIG"];
/** The exit status by which PGlite unwinds from an ordinary SQL error. */
const SQL_ERROR_STATUS = 100;

const port = /** @type {MessagePort} */ (parentPort);
const { folder, wasm } = /** @type {WorkerData} */ (workerData);
/** PostgreSQL's own account of why it is about to end. */
let fatalLine = "";

/** @param {Report} message */
function report(message) {
  port.postMessage(message);
}

/**
 * Ends this thread, and not the process. Nothing can catch it.
 * @param {unknown} error
 * @returns {never}
 */
function crash(error) {
  const reason = fatalLine || /** @type {Error} */ (error)?.message || "no reason was given";
  report({ type: "crashed", reason });
  process.exit(1);
}

/**
 * Gives Emscripten the fsync that it lacks, and reports a full disk.
 * @param {HostFiles} files
 */
function patchFileSystem(files) {
  const { tryFSOperation } = files;
  files.tryFSOperation = (operation) =>
    tryFSOperation(() => {
      try {
        return operation();
      } catch (error) {
        const { code = "", message } = /** @type {NodeJS.ErrnoException} */ (error);
        if (!OUT_OF_SPACE.includes(code)) throw error;
        report({ type: "full", reason: message });
        throw Object.assign(new Error(message), { code: "ENOSPC" });
      }
    });
  files.stream_ops.fsync = ({ nfd, node }) => {
    // Windows cannot sync a folder.
    if (node.isFolder && process.platform === "win32") return 0;
    files.tryFSOperation(() => fs.fsyncSync(nfd));
    return 0;
  };
}

/**
 * An extension, because only its hooks are in place before start-up and recovery.
 * @type {import("@electric-sql/pglite").Extension}
 */
const durability = {
  name: "durability",
  setup: async (_pglite, options) => {
    const patch = (/** @type {{ NODEFS: HostFiles }} */ module) => patchFileSystem(module.NODEFS);
    return { emscriptenOpts: { ...options, preRun: [...options.preRun, patch], onAbort: crash } };
  },
};

/**
 * PGlite swallows a PANIC, a FATAL error or a trap, and calls the dead server again for ever.
 * @param {PGlite} pglite
 */
function crashOnFatalErrors({ Module }) {
  const step = Module._PostgresMainLoopOnce;
  Module._PostgresMainLoopOnce = () => {
    try {
      step();
    } catch (error) {
      if (/** @type {{ status?: number }} */ (error).status === SQL_ERROR_STATUS) throw error;
      crash(error);
    }
  };
}

/**
 * @param {PGlite} pglite
 * @param {Request} request
 */
async function serve(pglite, request) {
  if (request === "close") {
    await pglite.close();
    process.exit(0);
  }
  /** @type {Uint8Array[]} */
  const chunks = [];
  // Copied, since each is a view of PostgreSQL's own buffer.
  const onRawData = (/** @type {Uint8Array} */ chunk) => void chunks.push(Buffer.from(chunk));
  let start = 0;
  for (const length of request.lengths) {
    const message = request.bytes.subarray(start, start + length);
    await pglite.execProtocolRawStream(message, { syncToFs: false, onRawData });
    start += length;
  }
  // Not a slice of Buffer's pool, all of which would be sent.
  const bytes = new Uint8Array(Buffer.concat(chunks));
  port.postMessage(/** @satisfies {Report} */ ({ type: "reply", bytes }), [bytes.buffer]);
}

const pglite = await PGlite.create(folder, {
  pgliteWasmModule: wasm,
  startParams: START_PARAMS,
  extensions: { durability },
  onStderr: (line) => {
    fatalLine = /\] ((?:PANIC|FATAL): .*)/.exec(line)?.[1]?.replace(/ +/g, " ") ?? fatalLine;
    return false;
  },
}).catch(crash);
crashOnFatalErrors(pglite);
port.on("message", (request) => serve(pglite, request).catch(crash));
report({ type: "ready" });
