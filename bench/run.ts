import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Options } from "./options.ts";

/** Undoes, last first, what was started. */
export class Cleanup {
  private readonly steps: (() => unknown)[] = [];
  private finished = Promise.resolve();

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** A part that can be undone early. */
  nested(): Cleanup {
    const part = new Cleanup();
    this.add(() => part.run());
    return part;
  }

  run(): Promise<void> {
    this.finished = this.finished.then(async () => {
      for (let step = this.steps.pop(); step; step = this.steps.pop()) {
        await Promise.resolve().then(step).catch(console.error);
      }
    });
    return this.finished;
  }
}

/** What one workload works with. */
export interface Run {
  name: string;
  options: Options;
  /** The built checkout of Freshstock to measure. */
  checkout: string;
  postgresUrl: string;
  cleanup: Cleanup;
}

export function sized({ options }: Run, fullSize: number): number {
  return options.small ? Math.ceil(fullSize / 20) : fullSize;
}

export async function scratchFolder(cleanup: Cleanup): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "freshstock-bench-"));
  cleanup.add(() => rm(folder, { recursive: true, force: true }));
  return folder;
}
