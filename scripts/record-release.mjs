// Records the data that a release writes, on both databases, for test/store/releases.test.ts to open.
//
//   node scripts/record-release.mjs NAME BUILT_CHECKOUT EMPTY_DATABASE_URL ANOTHER_EMPTY_DATABASE_URL
//
// Run it once for each release, with tar and the oldest supported PostgreSQL's pg_dump on PATH, and
// commit test/releases/NAME. Never record over a release's folder.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { brotliCompressSync, constants } from "node:zlib";
import { startBucket } from "../test/releases/bucket.mjs";
import { EDGE_CASES, FILES, QUERY, WEBHOOK_EVENTS } from "../test/releases/inputs.mjs";

const [name, checkout, DATABASE_URL, EDGE_CASES_URL] = process.argv.slice(2);
if (!EDGE_CASES_URL)
  throw new Error("Give a name, a built checkout and two empty databases' URLs.");
const target = join("test/releases", name);
mkdirSync(target);

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "freshstock-release-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

/** Starts the release, and resolves once it has ingested this many files. */
async function start(cwd, env, files) {
  const service = spawn(process.execPath, [resolve(checkout, "dist/cli/main.js"), "serve"], {
    cwd,
    env: { PORT: "0", DATA_DIR: ".", ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  let url;
  let ingested = 0;
  for await (const line of createInterface(service.stdout)) {
    url ??= /ready at (\S+)\/graphql/.exec(line)?.[1];
    if (line.includes("Ingested a file")) ingested++;
    if (url && ingested === files) break;
  }
  service.stdout.resume();
  const post = async (path, body, key = env.ADMIN_KEYS) => {
    const headers = { "content-type": "application/json" };
    if (key) headers.authorization = `Bearer ${key}`;
    const options = { method: "POST", headers, body: JSON.stringify(body) };
    const reply = await (await fetch(url + path, options)).json();
    if (!reply.errors) return reply;
    service.kill();
    throw new Error(reply.errors[0].message);
  };
  const stop = () => service.kill() && once(service, "exit");
  return { post, stop };
}

/** Feeds the release, saves its answer to QUERY, and returns the folder that it ran in. */
async function record(kind, env) {
  const cwd = newFolder();
  mkdirSync(join(cwd, "inbox"));
  writeFileSync(join(cwd, "inbox/done.ndjson"), FILES.inbox);
  const bucket = await startBucket({ "done.ndjson": FILES.bucket });
  const { post, stop } = await start(cwd, { ...bucket.env, ...env }, 2);
  for (const event of WEBHOOK_EVENTS) await post("/events", [event]);
  const { data } = await post("/graphql", { query: QUERY });
  await stop();
  bucket.close();
  writeFileSync(join(target, `${kind}.json`), JSON.stringify(data));
  return cwd;
}

/** With a webhook whose receiver refuses every message, so that one is left pending. */
async function recordEdgeCases() {
  const cwd = newFolder();
  const receiver = createServer((_, response) => response.writeHead(500).end());
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const refused = once(receiver, "request");
  const crm = { url: `http://127.0.0.1:${receiver.address().port}`, secretEnv: "SECRET" };
  writeFileSync(join(cwd, "config.json"), JSON.stringify({ webhooks: { crm } }));
  const env = {
    ...EDGE_CASES.keys,
    DATABASE_URL: EDGE_CASES_URL,
    CONFIG_FILE: "config.json",
    SECRET: `whsec_${randomBytes(32).toString("base64")}`,
  };
  const { post, stop } = await start(cwd, env, 0);
  await post("/events", EDGE_CASES.events);
  await post("/events", EDGE_CASES.tenantEvents, "tenant-writer");
  await post("/graphql", { query: EDGE_CASES.retirement });
  await refused;
  const { data } = await post("/graphql", { query: QUERY });
  await stop();
  receiver.close();
  writeFileSync(join(target, "edge-cases.json"), JSON.stringify(data));
}

/** Without psql's own commands, any client can load it. */
function dump(url, file) {
  const sql = execFileSync("pg_dump", ["--inserts", "--no-owner", "--no-acl", url]);
  writeFileSync(join(target, file), String(sql).replace(/^(\\|--).*\n+/gm, ""));
}

const cwd = await record("embedded", {});
const archive = execFileSync("tar", ["-c", "--owner=0", "--group=0", "--sort=name", "database"], {
  cwd,
  maxBuffer: 2 ** 30,
});
const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
writeFileSync(join(target, "embedded.tar.br"), brotliCompressSync(archive, { params }));

await record("postgres", { DATABASE_URL });
dump(DATABASE_URL, "postgres.sql");
await recordEdgeCases();
dump(EDGE_CASES_URL, "edge-cases.sql");
