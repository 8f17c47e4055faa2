import { AdmittedRequest, type Requester } from "./admitted-request.js";
import { type AllowanceOptions, Allowances } from "./allowances.js";
import { type Budgets, createBudgets, createPermits, type Permits } from "./resources.js";

export interface AdmissionOptions extends AllowanceOptions {
  maxSockets: number;
  readTimeoutMs: number;
}

/** The one owner of what a replica holds and does for its clients. */
export class Admission {
  readonly budgets: Budgets;
  readonly permits: Permits;
  readonly allowances: Allowances;

  constructor(options: AdmissionOptions) {
    this.budgets = createBudgets(options.maxSockets);
    this.permits = createPermits(options.readTimeoutMs);
    this.allowances = new Allowances(options, this.permits.lookups);
  }

  /** Call it once for each request or socket message, and release the result when that has ended. */
  admit(requester: Requester): AdmittedRequest {
    const meter = this.allowances.meter(requester.client, requester.hasLeft);
    return new AdmittedRequest(this, requester, meter);
  }
}
