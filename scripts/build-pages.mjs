import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { renderGraphiQL } from "@graphql-yoga/render-graphiql";
import { build } from "esbuild";

export async function buildPages() {
  const bundled = await buildBoard();
  buildGraphiQL();
  writeLicences([...bundled, "@graphql-yoga/render-graphiql"]);
}

/** Returns the names of the packages in the bundle. */
async function buildBoard() {
  const notice = "/*! The licences of the bundled libraries are in licences.txt. */";
  const { metafile } = await build({
    entryPoints: [
      { in: "src/board/main.tsx", out: "board" },
      { in: "src/board/styles/index.css", out: "board" },
      { in: "src/board/index.html", out: "index" },
      { in: "src/board/icon.svg", out: "icon" },
    ],
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dist/pages/board",
    banner: { js: notice, css: notice },
    format: "esm",
    bundle: true,
    minify: true,
    metafile: true,
  });
  for (const output of Object.keys(metafile.outputs)) compress(output);
  const packageOf = (path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [];
  return new Set(Object.keys(metafile.inputs).flatMap(packageOf));
}

function buildGraphiQL() {
  const page = renderGraphiQL({
    title: "Freshstock",
    favicon: "icon.svg",
    endpoint: "/graphql",
    subscriptionsProtocol: "WS",
    defaultQuery: readFileSync("examples/tour.graphql", "utf8"),
  });
  writeFileSync("dist/pages/graphiql.html", page);
  compress("dist/pages/graphiql.html");
}

function writeLicences(packages) {
  const notices = packages.map((name) => {
    const file = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
    return `# ${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
  });
  writeFileSync("dist/pages/board/licences.txt", notices.join("\n\n"));
}

function compress(path) {
  writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
}
