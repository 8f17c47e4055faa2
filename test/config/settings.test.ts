import { expect, test } from "vitest";
import { readSettings } from "../../src/config/settings.js";

test("the defaults, which blank values leave alone", () => {
  expect(readSettings({ PORT: "", DATABASE_URL: " ", ADMIN_KEYS: "" })).toMatchObject({
    server: { host: "127.0.0.1", port: 4000, pages: true, access: { publicReads: true } },
    postgres: null,
    inboxDir: expect.stringMatching(/\.freshstock.inbox$/),
    maxClockSkewMs: 300_000,
    retention: { changesMs: 7 * 86_400_000, deadLettersMs: 30 * 86_400_000 },
  });
});

test.each([
  { ADMIN_KEYS: "k" },
  { INGEST_KEYS: "k" },
  { JWT_JWKS_URL: "http://127.0.0.1:1/", JWT_ISSUER: "i", JWT_AUDIENCE: "a" },
])("%j turns public reads off", (env) => {
  expect(readSettings(env).server.access.publicReads).toBe(false);
});

test("lists are trimmed, and origins written as browsers send them", () => {
  const env = {
    READ_KEYS: " a, b ,",
    ALLOWED_ORIGINS: "HTTPS://Shop.example:443/, capacitor://localhost",
  };
  expect(readSettings(env).server.access).toMatchObject({
    keys: [
      { secret: "a", role: "read" },
      { secret: "b", role: "read" },
    ],
    publicReads: false,
    allowedOrigins: ["https://shop.example", "capacitor://localhost"],
  });
});

test.each([
  [{ HOST: "0.0.0.0" }, "Set ADMIN_KEYS"],
  [{ HOST: "::", ADMIN_KEYS: " , " }, "Set ADMIN_KEYS"],
  [{ PUBLIC_READS: "false" }, "no credentials to read with"],
  [{ PORT: "4000.5" }, "PORT must be a whole number"],
  [{ CHANGE_RETENTION_DAYS: "7d" }, "CHANGE_RETENTION_DAYS must be a number"],
  [{ WEB_PAGES: "maybe" }, "WEB_PAGES must be true or false"],
  [{ DATABASE_URL: "mysql://root:hunter2@db/stock" }, "must be a postgresql:// URL"],
  [{ DATABASE_URL: "postgresql://shop:hunter2#1@db/stock" }, "percent-encode"],
  [{ DATABASE_URL: "postgresql://db/stock?schema=shop" }, "search_path"],
  [{ DATABASE_URL: "postgresql://shop:hunter2@one:5432,two:5432/stock" }, "must name one host"],
  [{ DATABASE_URL: "postgresql://one,two" }, "must name one host"],
  [{ DATABASE_URL: "postgresql://[::1],[::2]/stock" }, "must name one host"],
  [{ DATABASE_URL: "postgresql:///stock?host=one%2Ctwo" }, "must name one host"],
  [{ ADMIN_KEYS: "hunter2 other" }, "ADMIN_KEYS must hold ASCII keys without spaces"],
  [{ ALLOWED_ORIGINS: "shop.example" }, "ALLOWED_ORIGINS must hold origins"],
  [{ TRUSTED_PROXIES: "none, 10.0.0.1" }, "or be none"],
  [{ TRUSTED_PROXIES: "true" }, "TRUSTED_PROXIES must hold IP addresses"],
  [
    { JWT_JWKS_URL: "https://id.example/keys" },
    "JWT_ISSUER must be set. JWT_AUDIENCE must be set.",
  ],
])("%j is refused, with no secret in the message", (env, message) => {
  expect(() => readSettings(env)).toThrow(message);
  expect(() => readSettings(env)).not.toThrow("hunter2");
});

test.each(["localhost", "::1", "127.0.0.2"])("%s needs no credentials", (HOST) => {
  expect(readSettings({ HOST }).server.host).toBe(HOST);
});

test.each(["postgresql://shop:a,b@db/stock", "postgresql://db/stock?options=-csearch_path%3Da,b"])(
  "%s names one host, and is passed on as it is",
  (DATABASE_URL) => {
    expect(readSettings({ DATABASE_URL }).postgres.url).toBe(DATABASE_URL);
  },
);

test("a tenant's key is split at the first =, and turns public reads off", () => {
  const { server, warnings } = readSettings({ TENANT_READ_KEYS: "Brand A = a2V5==" });
  expect(server.access).toMatchObject({
    keys: [{ tenantId: "Brand A", secret: "a2V5==", role: "read" }],
    publicReads: false,
  });
  expect(warnings).toEqual([]);
  expect(readSettings({ TENANT_INGEST_KEYS: "A=k", PUBLIC_READS: "true" }).warnings).toEqual([
    expect.stringContaining("PUBLIC_READS is true"),
  ]);
});

test.each([
  [{ TENANT_READ_KEYS: "s3cret" }, "TENANT_READ_KEYS must hold TENANT=key"],
  [{ TENANT_READ_KEYS: "s3cret==" }, "TENANT_READ_KEYS must hold TENANT=key"],
  [{ TENANT_INGEST_KEYS: "=s3cret" }, "TENANT_INGEST_KEYS must hold TENANT=key"],
  [
    { TENANT_READ_KEYS: "A=s3cret", TENANT_INGEST_KEYS: "B=s3cret" },
    'also a key of the tenant "B"',
  ],
  [{ TENANT_READ_KEYS: "A=s3cret", ADMIN_KEYS: "s3cret" }, "also in ADMIN_KEYS"],
])("%o stops the start, and the key is not shown", (environment, message) => {
  expect(() => readSettings(environment)).toThrow(message);
  expect(() => readSettings(environment)).not.toThrow("s3cret");
});
