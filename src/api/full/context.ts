import type { PaceRead } from "../../feed/push-stream.js";
import type { Grants } from "../grants.js";
import type { Reply } from "../operations/reply.js";

/** What a resolver gets, on HTTP and on the socket alike. */
export interface Context {
  grants: Grants;
  reply: Reply;
  requestBytes: number;
  paceRead: PaceRead;
  now(): number;
}
