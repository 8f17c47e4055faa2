import { fileSource } from "./file-consumer.js";
import { Inbox } from "./inbox.js";
import type { Source } from "./source.js";

export interface SourceSettings {
  inboxDir: string;
}

/** The configured sources. A source's client library is loaded only where it is needed. */
export async function openSources(settings: SourceSettings): Promise<Source[]> {
  return [fileSource(await Inbox.open(settings.inboxDir))];
}
