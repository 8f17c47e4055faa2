import type { Feed } from "../feed/feed.js";
import type { Ingestor } from "../ingest/ingestor.js";
import type { SourceActivity } from "../ingest/source-activity.js";
import type { Caller } from "../roles.js";
import type { Database } from "../store/database.js";
import type { RecordReader } from "../store/record-reader.js";

export interface Services {
  database: Database;
  records: RecordReader;
  ingestor: Ingestor;
  feed: Feed;
  activity: SourceActivity;
}

/** What a resolver gets, on HTTP and on the socket alike. */
export interface Context {
  services: Services;
  caller: Caller;
  requestBytes: number;
}
