import { type ChildProcess, spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cleanup } from "../run.ts";

const STOP_GRACE_MS = 30_000;

/** A server in production mode, on the Node that runs the benchmark. */
export class NodeProcess {
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;
  private output = "";

  /** It inherits no settings, so that it never ingests from, or into, anything of the user's. */
  constructor(args: string[], folder: string, settings: Record<string, string>, cleanup: Cleanup) {
    this.child = spawn(process.execPath, args, {
      cwd: folder,
      env: { NODE_ENV: "production", ...settings },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.child.stdout?.on("data", (data) => {
      this.output += data;
    });
    this.closed = new Promise((resolve) => this.child.once("close", resolve));
    cleanup.add(() => this.stop());
  }

  async port(): Promise<number> {
    return Number((await this.logged(/ready at http:\/\/127\.0\.0\.1:(\d+)\//, 120))[1]);
  }

  async logged(pattern: RegExp, withinSeconds: number): Promise<RegExpExecArray> {
    const deadline = Date.now() + withinSeconds * 1000;
    while (this.child.exitCode === null && !this.child.signalCode && Date.now() < deadline) {
      const match = pattern.exec(this.output);
      if (match) return match;
      await sleep(20);
    }
    throw new Error(
      `A server never logged ${pattern}. Its last words: ${this.output.slice(-1000)}`,
    );
  }

  /** The most that it has had resident. NaN except on Linux. */
  peakMegabytes(): Promise<number> {
    return this.megabytes("VmHWM");
  }

  async megabytes(field = "VmRSS"): Promise<number> {
    const status = await readFile(`/proc/${this.child.pid}/status`, "utf8").catch(() => "");
    return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  }

  async stop(): Promise<void> {
    this.child.kill("SIGTERM");
    const grace = setTimeout(() => this.child.kill("SIGKILL"), STOP_GRACE_MS);
    await this.closed;
    clearTimeout(grace);
  }
}
