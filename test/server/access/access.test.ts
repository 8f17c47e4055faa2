import { once } from "node:events";
import { createServer, request } from "node:http";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { beforeAll, describe, expect, test } from "vitest";
import { defer } from "../../support/cleanup.js";
import { codeOf, INGEST, TRANSPORTS } from "../../support/client.js";
import { embeddedDatabase } from "../../support/databases.js";
import { nodeEvent } from "../../support/events.js";
import { freePort } from "../../support/process.js";
import { startService } from "../../support/service.js";

const READ = "{ nodeAvailability { items { id } } }";
const WRITE = "mutation { ingestEvents(events: []) { accepted } }";
const OPERATIONS = {
  read: [
    READ,
    "{ networkAvailability { items { id } } }",
    '{ nodeTotals(productIds: ["A"]) { nodeCount } }',
    "{ productIds { items } }",
    "{ changes { headCursor } }",
  ],
  ingest: [
    WRITE,
    `mutation { ingestEvent(event: { type: "demandChange", data: { computeTs: "2026-01-01T00:00:00Z",
      productId: "A", deliveryMethod: "SHP", currentAvailability: { availableQuantity: 1 } } }) { outcome } }`,
  ],
  admin: [
    "{ status { deadLetterCount } }",
    "{ deadLetters { items { id } } }",
    "mutation { replayDeadLetters(ids: []) { accepted } }",
    "mutation { discardDeadLetters(ids: []) }",
  ],
};

const start = async (env) => startService({ ...(await embeddedDatabase()), ...env });

describe("keys", () => {
  let service;
  beforeAll(async () => {
    service = await start({
      READ_KEYS: "read-key",
      INGEST_KEYS: "old-key,ingest-key",
      ADMIN_KEYS: "admin-key",
    });
  });

  test.each(TRANSPORTS)("each operation needs its role, on %s", async (_name, send) => {
    for (const [needed, queries] of Object.entries(OPERATIONS)) {
      for (const query of queries) {
        expect(codeOf(await send(service, query))).toBe("UNAUTHENTICATED");
        for (const role of Object.keys(OPERATIONS)) {
          const allowed = role === needed || role === "admin";
          expect(codeOf(await send(service.as(`${role}-key`), query))).toBe(
            allowed ? undefined : "FORBIDDEN",
          );
        }
      }
    }
  });

  test("so do subscriptions, the events endpoint and the metrics, but not the health checks", async () => {
    expect(await service.subscribe().failure()).toBe("UNAUTHENTICATED");
    expect(await service.as("ingest-key").subscribe().failure()).toBe("FORBIDDEN");
    const statuses = async (client) =>
      (
        await Promise.all([
          client.post("/events", "[]"),
          client.get("/metrics"),
          client.get("/readyz"),
        ])
      ).map(({ status }) => status);
    expect(await statuses(service)).toEqual([401, 401, 200]);
    expect(await statuses(service.as("read-key"))).toEqual([403, 403, 200]);
    expect(await statuses(service.as("old-key"))).toEqual([200, 403, 200]);
    expect(await statuses(service.as("admin-key"))).toEqual([200, 200, 200]);
  });

  test("a wrong key is refused, and no key reaches a reply or the log", async () => {
    for (const authorization of ["Bearer admin-key2", "admin-key", "Basic admin-key"]) {
      const response = await service
        .with({ authorization })
        .post("/graphql", JSON.stringify({ query: READ }));
      expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
      expect(await response.text()).not.toContain("admin-key");
      const { closed } = await service.openSocket({ authorization });
      expect(await closed).toEqual({
        code: 4403,
        reason: expect.stringMatching(/^UNAUTHENTICATED/),
      });
    }
    expect(JSON.stringify(service.logged)).not.toContain("-key");
  });

  test.each(TRANSPORTS)("a refused read names PUBLIC_READS, on %s", async (_name, send) => {
    for (const client of [service, service.as("ingest-key")])
      expect((await send(client, READ)).errors[0].message).toContain("PUBLIC_READS");
  });

  test("once there is a key, reads are public only if PUBLIC_READS says so", async () => {
    const cases = [
      [{ ADMIN_KEYS: "k" }, "UNAUTHENTICATED"],
      [{ READ_KEYS: "k", PUBLIC_READS: "true" }, undefined],
    ];
    for (const [env, code] of cases) {
      const other = await start(env);
      expect([codeOf(await other.request(READ)), codeOf(await other.request(WRITE))]).toEqual([
        code,
        "UNAUTHENTICATED",
      ]);
    }
  });
});

describe("tokens", () => {
  const JWT = { JWT_ISSUER: "https://id.example", JWT_AUDIENCE: "stock" };
  const now = () => Math.floor(Date.now() / 1000);
  const claimsOf = (claims) => ({
    iss: JWT.JWT_ISSUER,
    aud: "stock",
    exp: now() + 600,
    scope: "freshstock:ingest",
    ...claims,
  });
  let service;
  let configured;
  let binding;
  let keys;
  const sign = (claims, key = keys.privateKey) =>
    new SignJWT(claimsOf(claims)).setProtectedHeader({ alg: "RS256", kid: "one" }).sign(key);

  beforeAll(async () => {
    keys = await generateKeyPair("RS256");
    const keySet = JSON.stringify({ keys: [{ ...(await exportJWK(keys.publicKey)), kid: "one" }] });
    const provider = createServer((_request, response) => response.end(keySet)).listen(
      0,
      "127.0.0.1",
    );
    await once(provider, "listening");
    defer(() => provider.close());
    const env = { ...JWT, JWT_JWKS_URL: `http://127.0.0.1:${provider.address().port}/` };
    service = await start({ ...env, JWT_ADMIN_SCOPE: "ops" });
    binding = await start({ ...env, JWT_TENANT_CLAIM: "org.brand" });
    configured = await start({
      ...env,
      JWT_ROLE_CLAIMS:
        "permissions, realm_access.roles, https://shop.example/roles, resource_access.stock.api.roles",
      JWT_INGEST_CLIENTS: "sip, erp",
      RATE_LIMIT_PER_MINUTE: "1",
    });
  });

  const statusAt = async (target, claims) =>
    (await target.as(await sign({ scope: undefined, ...claims })).post("/events", "[]")).status;
  const roles = ["freshstock:ingest"];

  test.each(TRANSPORTS)("a claim binds a token to a tenant, on %s", async (_name, send) => {
    const scope = "freshstock:read freshstock:ingest";
    const as = async (claims) => binding.as(await sign({ scope, ...claims }));
    const tenants = async (client) =>
      (await send(client, "{ nodeAvailability { items { tenantId } } }")).data.nodeAvailability
        .items;
    for (const brand of ["A", "B"]) {
      const client = await as({ org: { brand } });
      await client.post("/events", JSON.stringify(nodeEvent("MUG", 1, 1)));
      expect(await tenants(client)).toEqual([{ tenantId: brand }]);
    }
    for (const org of [undefined, { brand: "A" }]) {
      expect(await tenants(await as({ org, scope: "freshstock:admin" }))).toHaveLength(2);
    }
  });

  test("a token whose tenant claim is not one non-empty string is refused", async () => {
    for (const brand of [undefined, "", " ", 7, ["A"], ["A", "B"], "A\u001f"]) {
      const client = binding.as(await sign({ org: { brand } }));
      expect([brand, (await client.post("/events", "[]")).status]).toEqual([brand, 401]);
    }
  });

  test.each([
    { permissions: roles },
    { realm_access: { roles } },
    { "https://shop.example/roles": roles },
    { resource_access: { "stock.api": { roles } } },
    { client_id: "sip" },
    { azp: "erp" },
    { cid: "sip" },
    { appid: "sip" },
    { client_id: "sip", azp: "sip" },
  ])("%j may ingest only once a setting says so", async (claims) => {
    expect([await statusAt(service, claims), await statusAt(configured, claims)]).toEqual([
      403, 200,
    ]);
  });

  test.each([
    { roles },
    { realm_access: roles },
    { realm_access: null },
    { resource_access: { other: { roles } } },
    { sub: "sip", name: "sip", permissions: ["sip"] },
    { azp: "storefront", cid: "sip" },
    { azp: "storefront", client_id: "sip" },
    { client_id: ["sip"] },
    { client_id: "sip2" },
  ])("%j matches neither setting", async (claims) => {
    expect(await statusAt(configured, claims)).toBe(403);
  });

  test("a listed client gets no other role, and still needs the audience", async () => {
    const client = configured.as(await sign({ scope: undefined, azp: "sip" }));
    expect(codeOf(await client.request(READ))).toBe("FORBIDDEN");
    expect((await client.get("/metrics")).status).toBe(403);
    expect(await statusAt(configured, { azp: "sip", aud: "other" })).toBe(401);
  });

  test.each([
    [{ aud: ["other", "stock"] }, 200],
    [{ aud: undefined, client_id: "stock" }, 200],
    [{ aud: undefined, client_id: "other" }, 401],
    [{ aud: undefined, azp: "stock" }, 401],
    [{ aud: undefined }, 401],
    [{ aud: "other", client_id: "stock" }, 401],
    [{ aud: [], client_id: "stock" }, 401],
  ])("client_id stands in for a missing audience only: %j gets %i", async (claims, status) => {
    expect(await statusAt(service, { roles, ...claims })).toBe(status);
  });

  test("a second Cognito app client that is listed may ingest, and do nothing else", async () => {
    const cognito = { aud: undefined, token_use: "access", client_id: "sip" };
    const permissions = ["freshstock:read", "freshstock:admin"];
    const client = configured.as(await sign({ ...cognito, permissions }));
    expect((await client.post("/events", "[]")).status).toBe(200);
    expect(codeOf(await client.request(READ))).toBe("FORBIDDEN");
    expect((await client.get("/metrics")).status).toBe(403);

    for (const other of [
      { client_id: "unlisted" },
      { aud: "https://other.example" },
      { azp: "storefront" },
      { client_id: undefined, azp: "sip" },
      // Its ID token.
      { client_id: undefined, aud: "sip", token_use: "id" },
    ]) {
      expect([other, await statusAt(configured, { ...cognito, ...other })]).toEqual([other, 401]);
    }
  });

  test("a token that grants no role does not lift the anonymous limit", async () => {
    const statuses = async (permissions, address) => {
      const client = configured
        .as(await sign({ permissions }))
        .with({ "x-forwarded-for": address });
      const ping = async () => (await client.post("/graphql", '{"query":"{ __typename }"}')).status;
      return [await ping(), await ping()];
    };
    expect(await statuses("openid", "192.0.2.1")).toEqual([200, 429]);
    expect(await statuses("freshstock:read", "192.0.2.2")).toEqual([200, 200]);
  });

  test("clocks may differ by 30 seconds", async () => {
    expect(await statusAt(service, { roles, exp: now() - 20 })).toBe(200);
    expect(await statusAt(service, { roles, nbf: now() + 30 })).toBe(200);
    expect(await statusAt(service, { roles, nbf: now() + 40 })).toBe(401);
  });

  test.each(TRANSPORTS)(
    "a scope grants its role, in any of the usual claims, on %s",
    async (_name, send) => {
      const cases = [
        [{ scope: "openid freshstock:ingest" }, undefined],
        [{ scope: undefined, scp: ["freshstock:ingest"] }, undefined],
        [{ scope: undefined, roles: ["ops"] }, undefined],
        [{ scope: "freshstock:read freshstock:ingestion freshstock:admin" }, "FORBIDDEN"],
      ];
      for (const [claims, code] of cases)
        expect(codeOf(await send(service.as(await sign(claims)), WRITE))).toBe(code);
    },
  );

  test("a token that fails any check is refused", async () => {
    const tokens = [
      await sign({ iss: "https://other.example" }),
      await sign({ aud: "other" }),
      await sign({ exp: now() - 30 }),
      await sign({ exp: undefined }),
      await sign({}, (await generateKeyPair("RS256")).privateKey),
      await new SignJWT(claimsOf({}))
        .setProtectedHeader({ alg: "HS256", kid: "one" })
        .sign(new Uint8Array(32)),
      new UnsecuredJWT(claimsOf({})).encode(),
      "junk",
    ];
    for (const token of tokens)
      expect((await service.as(token).post("/events", "[]")).status).toBe(401);
    expect((await service.as(await sign({})).post("/events", "[]")).status).toBe(200);
  });

  test("a socket closes 30 seconds after its token expires", async () => {
    const exp = now() - 27;
    const socket = await service.as(await sign({ exp })).openSocket();
    expect(socket.messages).toEqual([{ type: "connection_ack" }]);
    expect(await socket.closed).toEqual({
      code: 4403,
      reason: "UNAUTHENTICATED: The token has expired.",
    });
    expect(Date.now()).toBeGreaterThan((exp + 30) * 1000 - 50);
  });

  test("while the provider is away, the answer is to retry", async () => {
    const cutOff = await start({ ...JWT, JWT_JWKS_URL: `http://127.0.0.1:${await freePort()}/` });
    const client = cutOff.as(await sign({}));
    expect((await client.post("/events", "[]")).status).toBe(503);
    expect((await (await client.openSocket()).closed).code).toBe(1013);
  });
});

describe("origins", () => {
  const SHOP = "https://shop.example";
  const preflight = (service, origin) =>
    fetch(`${service.url}/graphql`, {
      method: "OPTIONS",
      headers: {
        origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
      },
    });

  test("only the service's own and the listed ones are let in, on HTTP and the socket", async () => {
    const service = await start({ ALLOWED_ORIGINS: SHOP, ADMIN_KEYS: "k" });
    expect((await preflight(service, SHOP)).headers.get("access-control-allow-origin")).toBe(SHOP);
    for (const origin of [SHOP, service.url]) {
      for (const [, send] of TRANSPORTS)
        expect(codeOf(await send(service.as("k").with({ origin }), WRITE))).toBeUndefined();
    }
    for (const origin of ["https://shop.example.other.example", "null"]) {
      expect(
        (await preflight(service, origin)).headers.get("access-control-allow-origin"),
      ).toBeNull();
      expect(codeOf(await service.with({ origin }).request(READ))).toBe("FORBIDDEN");
      await expect(service.with({ origin }).openSocket()).rejects.toThrow("403");
    }
  });

  test("with no credentials, a page from elsewhere or a proxy cannot write, even where it may read", async () => {
    const service = await start({ ALLOWED_ORIGINS: "*" });
    for (const headers of [
      { origin: SHOP },
      { "x-forwarded-for": "192.0.2.1" },
      { via: "1.1 proxy" },
    ]) {
      const visitor = service.with(headers);
      for (const [, send] of TRANSPORTS) {
        expect(codeOf(await send(visitor, READ))).toBeUndefined();
        expect(codeOf(await send(visitor, INGEST, { events: [] }))).toBe("FORBIDDEN");
      }
      expect((await visitor.post("/events", "[]", { "content-type": "text/plain" })).status).toBe(
        403,
      );
    }

    const headers = { host: "rebound.example", origin: "http://rebound.example" };
    const [response] = await once(
      request(`${service.url}/events`, { method: "POST", headers }).end("[]"),
      "response",
    );
    expect(response.resume().statusCode).toBe(403);
  });
});
