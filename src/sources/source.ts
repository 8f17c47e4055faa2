import type { Logger } from "pino";
import type { Running } from "../base/loops.js";
import type { Ingestor } from "../ingest/ingestor.js";
import type { SourceActivity } from "../ingest/source-activity.js";
import type { Database } from "../store/connection/database.js";

export interface SourceContext {
  ingestor: Ingestor;
  activity: Pick<SourceActivity, "recordHealth">;
  database: Database;
  log: Logger;
}

/** A background consumer: bytes in, and an acknowledgement out once they are committed. */
export interface Source {
  /** What it delivers under, in `status` and the metrics. */
  names: string[];
  /** Returns at once. While the source or the database is away, it waits and tries again. */
  start(context: SourceContext): Running;
}
