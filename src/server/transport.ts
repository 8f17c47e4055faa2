import type { ErrorFormatter } from "../api/operations/format-error.js";
import type { Access } from "./access/access.js";
import type { Intake } from "./intake.js";
import type { RequestMetrics } from "./request-metrics.js";

/** What every route and socket shares. */
export interface Transport {
  access: Access;
  intake: Intake;
  metrics: RequestMetrics;
  formatError: ErrorFormatter;
}
