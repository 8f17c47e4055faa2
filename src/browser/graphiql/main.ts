/** Starts GraphiQL for the address that served the page: /graphql, or a channel's. */
import { graphiqlStorage, reloadWhenRestored } from "../tab-storage.js";
import { docsProps } from "./docs.js";
import { createFetcher } from "./fetcher.js";
import { acceptPastedKey } from "./headers.js";

/** From vendor.js. It passes its options on to GraphiQL as props. */
declare const YogaGraphiQL: { renderYogaGraphiQL(root: Element | null, options: object): void };

// The editor starts its workers again and again, also while the service is away.
const workerUrls = new Map<string, string>();
await Promise.all(
  ["editorWorkerService", "json", "graphql"].map(async (label) => {
    const response = await fetch(new URL(`${label}.worker.js`, import.meta.url));
    workerUrls.set(label, URL.createObjectURL(await response.blob()));
  }),
);
Object.assign(globalThis, {
  MonacoEnvironment: { getWorkerUrl: (_module: string, label: string) => workerUrls.get(label) },
});

reloadWhenRestored();
acceptPastedKey();

const tour = document.querySelector("#tour")?.textContent;
const fetcher = createFetcher(location.origin + location.pathname);
const storage = graphiqlStorage(location.pathname);

YogaGraphiQL.renderYogaGraphiQL(document.querySelector("#root"), {
  title: "Freshstock",
  ...docsProps(fetcher, storage.getItem("graphiql:headers") ?? ""),
  // GraphiQL puts an edited document in the address. Given none, it would add an empty tab.
  query: new URLSearchParams(location.search).get("query") || tour,
  defaultQuery: "",
  defaultEditorToolsVisibility: "headers",
  // What it stores includes the headers, so a key must not outlive the browser tab.
  storage,
});
