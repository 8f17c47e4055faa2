import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { renderGraphiQL } from "@graphql-yoga/render-graphiql";

export async function buildPages() {
  mkdirSync("dist/pages/board", { recursive: true });
  buildGraphiQL();
}

function buildGraphiQL() {
  const page = renderGraphiQL({
    title: "Freshstock",
    endpoint: "/graphql",
    subscriptionsProtocol: "WS",
    defaultQuery: readFileSync("examples/tour.graphql", "utf8"),
  });
  writeFileSync("dist/pages/graphiql.html", page);
  writeFileSync("dist/pages/graphiql.html.gz", gzipSync(page));
}
