import type { Grants } from "../grants.js";
import type { Operation } from "../operations/endpoint.js";

/** What a resolver gets, on HTTP and on the socket alike. */
export interface Context extends Omit<Operation, "caller"> {
  grants: Grants;
  now(): number;
}
