import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { createLog } from "../../src/base/log.js";
import { readSettings } from "../../src/config/settings.js";
import { openPostgres } from "../../src/store/connection/postgres.js";
import { sql } from "../../src/store/sql.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { nodeEvent } from "../support/events.js";
import { spawnService } from "../support/process.js";
import { describeOwnPostgres, startPostgres } from "./servers.js";

describeOwnPostgres("a database with TLS", () => {
  const folder = scratchFolder();
  const CA = join(folder, "the CA.pem");
  const OTHER_CA = join(folder, "other.pem");
  let postgres;

  beforeAll(async () => {
    const certify = (file, name, ...more) => {
      const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`;
      const args = [...request.split(" "), "-keyout", `${name}.key`, "-out", file, ...more];
      execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
    };
    certify(CA, "ca");
    certify(OTHER_CA, "other");
    certify(
      "db.pem",
      "db",
      "-CA",
      CA,
      "-CAkey",
      "ca.key",
      "-addext",
      "subjectAltName=IP:127.0.0.1",
    );
    postgres = await startPostgres({
      files: {
        "server.crt": readFileSync(join(folder, "db.pem")),
        "server.key": readFileSync(join(folder, "db.key")),
        "postgresql.auto.conf": "ssl = on",
        "pg_hba.conf": "hostssl all all all trust\nhost template1 all all trust",
      },
    });
  });

  /** Whether the connection is encrypted. */
  async function open(query, env, url = postgres.url()) {
    const DATABASE_URL = `${url}?${query}`.replace("=CA", `=${CA}`);
    const settings = readSettings({ ...env, DATABASE_URL });
    const store = await openPostgres(settings.postgres, createLog({ level: "silent" }));
    defer(store.close);
    const own = sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`;
    return (await store.queries.query(own))[0].ssl;
  }

  test.each([
    ["sslrootcert=CA", {}],
    ["sslmode=require&sslrootcert=CA", { PGSSLROOTCERT: OTHER_CA }],
    ["sslmode=require", { PGSSLROOTCERT: CA }],
    ["ssl=true", { PGSSLROOTCERT: CA }],
    ["", { PGSSLMODE: "verify-full", PGSSLROOTCERT: CA }],
    ["sslmode=no-verify", {}],
    ["sslmode=require&uselibpqcompat=true", {}],
  ])("?%s connects (%#)", async (query, env) => {
    expect(await open(query, env)).toBe(true);
  });

  test.each([
    ["sslmode=require", {}],
    ["sslmode=verify-ca", { PGSSLROOTCERT: OTHER_CA }],
    ["sslrootcert=system", { PGSSLROOTCERT: CA }],
    ["", { PGSSLROOTCERT: "system" }],
    ["sslmode=require&uselibpqcompat=true&sslrootcert=system", {}],
  ])("?%s does not trust the certificate, and says what to set (%#)", async (query, env) => {
    await expect(open(query, env)).rejects.toThrow(/certificate.*sslrootcert.*PGSSLROOTCERT/);
  });

  test("PGSSLROOTCERT does not turn TLS on, and a server that needs it gets advice", async () => {
    const env = { PGSSLROOTCERT: CA };
    expect(await open("", env, postgres.url("template1"))).toBe(false);
    await expect(open("", env)).rejects.toThrow("set sslmode=verify-full");
  });

  test("the advice for a name that the certificate lacks works", async () => {
    const args = [{ PGSSLROOTCERT: CA }, postgres.url().replace("127.0.0.1", "localhost")];
    const { message } = await open("sslmode=require", ...args).catch((error) => error);
    expect(await open(/sslmode=verify-ca\S+/.exec(message)[0], ...args)).toBe(true);
  });

  test("sslrootcert=system trusts Node's own store, with no warning", async () => {
    const service = await spawnService({
      DATABASE_URL: `${postgres.url()}?sslmode=require&sslrootcert=system`,
      NODE_EXTRA_CA_CERTS: CA,
    });
    expect(await service.outcomes(nodeEvent("MUG", 1, 1))).toEqual(["ACCEPTED"]);
    expect(await service.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
  });
});
