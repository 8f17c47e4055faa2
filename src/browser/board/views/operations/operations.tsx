import type { Client } from "graphql-ws";
import type { JSX } from "preact";
import type { View } from "../../address.js";
import type { Status } from "../../queries/admin-operations.js";
import type { LetterWork } from "../../queries/letter-work.js";
import type { Polled } from "../../queries/polling.js";
import { Notice } from "../notice.js";
import { DeadLetters } from "./dead-letters.js";
import { ConfigFailure, Sources, Webhooks } from "./status.js";

interface Props {
  client: Client | undefined;
  view: View;
  admin: Polled<Status>;
  work: LetterWork;
}

export function Operations({ client, view, admin, work }: Props): JSX.Element {
  const status = admin.data;
  return (
    <div class="admin">
      <div class="health">
        <Notice>{admin.failure?.message}</Notice>
        {status?.configError && <ConfigFailure error={status.configError} />}
        {status && <Sources sources={status.sources} />}
        {status && <Webhooks webhooks={status.webhooks} />}
      </div>
      <DeadLetters client={client} view={view} work={work} onChange={admin.refresh} />
    </div>
  );
}
