import type { Logger } from "pino";

/** Whether each topic can be consumed: the group's failure, or else a partition that is blocked. */
export class TopicHealth {
  /** By topic, why each blocked partition is. */
  private readonly blocked: Map<string, Map<number, string>>;

  constructor(
    topics: string[],
    private readonly report: (topic: string, error: unknown) => void,
    private readonly log: Logger,
  ) {
    this.blocked = new Map(topics.map((topic) => [topic, new Map()]));
  }

  onFailure(error: unknown): void {
    for (const [topic, partitions] of this.blocked) {
      partitions.clear();
      this.report(topic, error);
    }
  }

  /** A partition that has moved is for its new replica to report. */
  onJoin(assigned: Record<string, number[]>): void {
    for (const [topic, partitions] of this.blocked) {
      for (const partition of partitions.keys()) {
        if (!assigned[topic]?.includes(partition)) partitions.delete(partition);
      }
      this.reportBlocked(topic);
    }
  }

  /** `unreadable` says why the partition can be read no further, and is null where it can. */
  onRead(topic: string, partition: number, unreadable: string | null): void {
    const partitions = this.blocked.get(topic);
    if (!partitions || (partitions.get(partition) ?? null) === unreadable) return;
    if (unreadable === null) {
      partitions.delete(partition);
    } else {
      partitions.set(partition, unreadable);
      this.log.error({ topic, partition, cause: unreadable }, "A Kafka partition is blocked");
    }
    this.reportBlocked(topic);
  }

  private reportBlocked(topic: string): void {
    const errors = [...(this.blocked.get(topic) ?? [])].map(
      ([partition, cause]) => `Partition ${partition} is blocked. ${cause}`,
    );
    this.report(topic, errors.length > 0 ? errors.join(" ") : null);
  }
}
