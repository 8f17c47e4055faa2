import type { Change } from "../domain/change.js";
import { type Cursor, sameCursor } from "../domain/cursor.js";
import type { LiveQueue } from "./live-queue.js";

/**
 * The queues whose subscribers have read further in the table than the tail has. They skip what
 * the tail sends up to there, which is only right if no restore has rewritten that part since.
 */
export class QueuesAhead {
  private readonly reached = new Map<LiveQueue, Cursor>();

  set(queue: LiveQueue, cursor: Cursor): void {
    this.reached.set(queue, cursor);
  }

  delete(queue: LiveQueue): void {
    this.reached.delete(queue);
  }

  /** Call it before a read. The result gives the queues that lie past the head which it found. */
  beforeRead(): (head: Cursor) => LiveQueue[] {
    const known = [...this.reached];
    return (head) => known.filter(([, at]) => at.position > head.position).map(([queue]) => queue);
  }

  /** Forgets those that the tail's next changes catch up with. Returns the ones they contradict. */
  overtake(changes: Change[]): LiveQueue[] {
    const first = changes[0]?.cursor.position;
    if (first === undefined) return [];
    const contradicted: LiveQueue[] = [];
    for (const [queue, at] of this.reached) {
      const change = changes[at.position - first];
      if (!change) continue;
      this.reached.delete(queue);
      if (!sameCursor(change.cursor, at)) contradicted.push(queue);
    }
    return contradicted;
  }
}
