import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { defer, scratchFolder } from "./cleanup.js";
import { Client } from "./client.js";

const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const SERVE_WITH_TIMES = fileURLToPath(new URL("serve-with-times.mjs", import.meta.url));
/** Optimising PGlite's code takes longer than it saves in so short a life. */
const V8_FLAGS = ["--liftoff-only"];

/**
 * Runs the built command in a folder of its own, with no environment but `env`. The kernel refuses
 * a write past `maxFileBytes` in any file, which is the nearest to a full disk that needs no root.
 */
export function runCommand(args, env = {}, cwd = scratchFolder(), options = {}) {
  const { script = BIN, maxFileBytes } = options;
  const limit = ["/bin/sh", "-c", `ulimit -f ${maxFileBytes / 512} && exec "$@"`, "sh"];
  const [program, ...rest] = [...(maxFileBytes === undefined ? [] : limit), process.execPath];
  const child = spawn(program, [...rest, ...V8_FLAGS, script, ...args], {
    cwd,
    env: { TMPDIR: scratchFolder(), ...env },
  });
  const run = { child, cwd, stdout: "", stderr: "", exited: null };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      run[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  run.exited = once(child, "close").then(([code, signal]) => ({ ...run, code, signal }));
  defer(() => {
    child.kill("SIGKILL");
    return run.exited;
  });
  return run;
}

/** Starts `freshstock serve` as a process, and resolves with a client once it is ready. */
export function spawnService(env = {}, cwd = undefined, options = {}) {
  return whenReady(runCommand(["serve"], { PORT: "0", ...env }, cwd, options));
}

/** The same, with `times` in place of the fixed times of the sources and webhooks. */
export function spawnServiceWithTimes(env, times) {
  const args = [JSON.stringify(times)];
  return whenReady(
    runCommand(args, { PORT: "0", ...env }, undefined, { script: SERVE_WITH_TIMES }),
  );
}

async function whenReady(run) {
  const address = () => /ready at (http:\S+?)\/graphql/.exec(run.stdout)?.[1];
  await expect.poll(() => address() !== undefined || run.child.exitCode !== null).toBe(true);
  if (!address()) throw new Error(`The service did not start: ${(await run.exited).stderr}`);
  return Object.assign(new Client(address()), {
    run,
    kill(signal = "SIGKILL") {
      run.child.kill(signal);
      return run.exited;
    },
  });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
