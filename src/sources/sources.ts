import type { Settings } from "../config/settings.js";
import { fileSource } from "./files/file-consumer.js";
import { Inbox } from "./files/inbox.js";
import type { Source } from "./source.js";

type SourceSettings = Pick<Settings, "inboxDir" | "inbox" | "postgres" | "s3" | "kafka">;

/** The configured sources. A source's client library is loaded only where it is needed. */
export async function openSources(settings: SourceSettings): Promise<Source[]> {
  const { inboxDir, inbox, postgres, s3, kafka } = settings;
  const sharesDatabase = postgres !== null;
  const sources = [fileSource(await Inbox.open(inboxDir, { ...inbox, sharesDatabase }))];
  if (s3) sources.push(...(await import("./files/s3-bucket.js")).openBuckets(s3).map(fileSource));
  if (kafka) sources.push((await import("./kafka/source.js")).kafkaSource(kafka));
  return sources;
}
