import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { defer } from "./cleanup.js";

/** The service lets clocks differ by this much. */
const TOLERANCE_SECONDS = 30;

/** A provider on loopback, with the settings that trust it. */
export async function startIdentityProvider() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keySet = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = createServer((_request, response) => response.end(keySet));
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  const JWT_JWKS_URL = `http://127.0.0.1:${server.address().port}/`;
  const env = { JWT_ISSUER: "https://id.example", JWT_AUDIENCE: "stock", JWT_JWKS_URL };
  return {
    env,
    /** A token that is accepted for these seconds, or up to one fewer. */
    sign(scope, seconds) {
      const exp = Math.floor(Date.now() / 1000) + seconds - TOLERANCE_SECONDS;
      return new SignJWT({ iss: env.JWT_ISSUER, aud: env.JWT_AUDIENCE, exp, scope })
        .setProtectedHeader({ alg: "ES256" })
        .sign(privateKey);
    },
  };
}
