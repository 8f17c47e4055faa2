import type { JSX } from "preact";
import { useState } from "preact/hooks";

/** What an empty database shows: a first event to send. */
export function Welcome({ needsKey }: { needsKey: boolean }): JSX.Element {
  const [computeTs] = useState(() => new Date().toISOString());
  const event = {
    type: "productAvailability.v2",
    data: {
      computeTs,
      // Not the product of the GraphiQL tour, whose older event would then be STALE.
      productId: "BOWL-STONE",
      shipNode: "LEEDS",
      deliveryMethod: "SHP",
      currentAvailability: { availableQuantity: 10 },
    },
  };
  const command = [
    `curl ${new URL("events", location.href)}`,
    ...(needsKey ? ['-H "authorization: Bearer $INGEST_KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d '${JSON.stringify(event, null, 2).replaceAll("\n", "\n  ")}'`,
  ].join(" \\\n  ");

  return (
    <section class="card intro">
      <h2>No stock yet</h2>
      <p>
        Send a first event, and it appears here.
        {needsKey && " Set INGEST_KEY to a key with the ingest role."}
      </p>
      <pre class="command">{command}</pre>
      <p class="quiet">
        Or take the tour in <a href="graphql">GraphiQL</a>, or watch a made-up shop: run{" "}
        <code>npm run demo</code> in a clone, or <code>freshstock demo</code> where it is installed.
      </p>
    </section>
  );
}
