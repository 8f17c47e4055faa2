import type { Client } from "graphql-ws";
import type { JSX } from "preact";

/** Stands where something has not been read yet. */
export function Waiting({ client }: { client: Client | undefined }): JSX.Element {
  return (
    <p class="blank waiting">{client ? "Loading…" : "This will load once the board is live."}</p>
  );
}
