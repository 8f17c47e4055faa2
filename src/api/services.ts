import type { Storefront } from "../channels/storefront.js";
import type { Feed } from "../feed/feed.js";
import type { Ingestor } from "../ingest/ingestor.js";
import type { SourceActivity } from "../ingest/source-activity.js";
import type { Admission } from "../overload/admission.js";
import type { Database } from "../store/connection/database.js";
import type { Lanes } from "../store/connection/lanes.js";
import type { RecordReader } from "../store/records/record-reader.js";
import type { Webhooks } from "../webhooks/webhooks.js";

/** The parts of one replica, which see everything. Resolvers get only their caller's Grants. */
export interface Services {
  database: Database;
  lanes: Lanes;
  admission: Admission;
  records: RecordReader;
  ingestor: Ingestor;
  feed: Feed;
  activity: SourceActivity;
  webhooks: Webhooks;
  storefront: Storefront;
  now(): number;
}
