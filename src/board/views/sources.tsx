import type { JSX } from "preact";
import type { Source } from "../api/operations.js";
import { Age } from "./age.js";

export function Sources({ sources }: { sources: Source[] }): JSX.Element {
  return (
    <section class="card" aria-label="Sources">
      <h2>Sources</h2>
      <table class="list">
        <thead>
          <tr>
            <th>Name</th>
            <th>Last delivery</th>
            <th>Last accepted</th>
          </tr>
        </thead>
        <tbody>
          {sources.map(({ name, lastReceivedAt, lastAcceptedAt }) => (
            <tr key={name}>
              <td>{name}</td>
              <td>{lastReceivedAt ? <Age of={lastReceivedAt} /> : "never"}</td>
              <td>{lastAcceptedAt ? <Age of={lastAcceptedAt} /> : "never"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
