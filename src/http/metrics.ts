import pTimeout from "p-timeout";
import {
  Counter,
  collectDefaultMetrics,
  exponentialBuckets,
  Gauge,
  Histogram,
  Registry,
} from "prom-client";
import { OUTCOMES } from "../availability/outcomes.js";
import type { Services } from "../graphql/context.js";
import { countOf } from "../ingest/report.js";
import { countDeadLetters } from "../store/dead-letters.js";

let processRegistry: Registry | undefined;

/** Node's own metrics, which cannot be stopped and so are collected once for the process. */
function processMetrics(): Registry {
  if (!processRegistry) {
    processRegistry = new Registry();
    collectDefaultMetrics({ register: processRegistry });
  }
  return processRegistry;
}

export function createMetrics(services: Services, openSockets: () => number): Registry {
  const registry = Registry.merge([processMetrics()]);
  watchWrites(registry, services);
  watchStore(registry, services);

  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers: [registry],
      collect() {
        this.set(read());
      },
    });
  const { feed, ingestor } = services;
  gauge("freshstock_subscribers", "Open subscriptions.", () => feed.stats.subscribers);
  gauge("freshstock_sockets", "Open WebSockets.", openSockets);
  gauge(
    "freshstock_write_queue_events",
    "Events waiting for a commit.",
    () => ingestor.queuedEvents,
  );
  gauge(
    "freshstock_feed_lag_seconds",
    "Time since this replica's subscribers were last known to be at the end of the change log.",
    () => feed.stats.lagSeconds,
  );
  return registry;
}

function watchWrites(registry: Registry, { ingestor }: Services): void {
  const events = new Counter({
    name: "freshstock_events_total",
    help: "Events by source and outcome.",
    labelNames: ["source", "outcome"],
    registers: [registry],
  });
  const commits = new Histogram({
    name: "freshstock_commit_seconds",
    help: "How long write transactions take.",
    buckets: exponentialBuckets(0.001, 2, 14),
    registers: [registry],
  });
  const lag = new Histogram({
    name: "freshstock_acceptance_lag_seconds",
    help: "Time from an update's computeTs to its acceptance.",
    buckets: [0.1, 0.5, 1, 2, 5, 15, 60, 300, 900, 3_600, 86_400],
    registers: [registry],
  });

  ingestor.on("delivered", (source, report) => {
    for (const outcome of OUTCOMES) {
      const count = countOf(report, outcome);
      if (count > 0) events.inc({ source, outcome }, count);
    }
  });
  ingestor.on("committed", (appended, seconds) => {
    commits.observe(seconds);
    const now = Date.now();
    for (const { record } of appended?.changes ?? []) {
      lag.observe(Math.max(0, now - Date.parse(record.computeTs)) / 1000);
    }
  });
}

/** While the database is away these have no value, and the other metrics are still served. */
function watchStore(registry: Registry, { database, activity }: Services): void {
  new Gauge({
    name: "freshstock_dead_letters",
    help: "Dead letters stored, over all replicas.",
    registers: [registry],
    async collect() {
      const count = await orNothing(countDeadLetters(database));
      if (count === undefined) this.remove({});
      else this.set(count);
    },
  });
  new Gauge({
    name: "freshstock_source_idle_seconds",
    help: "Time since each source last delivered to any replica, or else since this one started.",
    labelNames: ["source"],
    registers: [registry],
    async collect() {
      const sources = await orNothing(activity.list());
      this.reset();
      for (const { name, lastReceivedAt } of sources ?? []) {
        const idleMs = Date.now() - (lastReceivedAt?.getTime() ?? performance.timeOrigin);
        this.set({ source: name }, idleMs / 1000);
      }
    },
  });
}

function orNothing<T>(read: Promise<T>): Promise<T | undefined> {
  return pTimeout(read, { milliseconds: 2_000 }).catch(() => undefined);
}
