// Preloaded into a service, and so into its threads. It appends to $FILE_TRACE each write, rename
// and fsync once the real call has returned. While $FILE_TRACE.fail exists, fsync fails.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

const { openSync, writeSync, renameSync, fsyncSync } = fs;
const { open, rename } = fs.promises;
const trace = openSync(process.env.FILE_TRACE, "a");
const record = (...call) => writeSync(trace, `${JSON.stringify(call)}\n`);
const paths = new Map();

fs.openSync = (path, ...rest) => {
  const descriptor = openSync(path, ...rest);
  paths.set(descriptor, path);
  return descriptor;
};
fs.writeSync = (descriptor, ...rest) => {
  const written = writeSync(descriptor, ...rest);
  if (paths.has(descriptor)) record("write", paths.get(descriptor));
  return written;
};
fs.fsyncSync = (descriptor) => {
  if (fs.existsSync(`${process.env.FILE_TRACE}.fail`)) {
    throw Object.assign(new Error("EIO: i/o error, fsync"), { code: "EIO" });
  }
  fsyncSync(descriptor);
  record("fsync", paths.get(descriptor));
};
fs.renameSync = (from, to) => {
  renameSync(from, to);
  record("rename", to);
};
fs.promises.rename = (from, to) => rename(from, to).then(() => void record("rename", to));
fs.promises.open = async (path, ...rest) => {
  const file = await open(path, ...rest);
  const sync = file.sync.bind(file);
  file.sync = () => sync().then(() => void record("fsync", path));
  return file;
};
syncBuiltinESMExports();
