import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { ServiceError } from "../errors.js";
import { ROLES, type Role } from "../roles.js";

export interface JwtOptions {
  jwksUrl: string;
  issuer: string;
  audience: string;
  /** The scope that grants each role. */
  scopes: Record<Role, string>;
}

/** Checks OAuth2 access tokens against an identity provider's published keys. */
export class JwtVerifier {
  private readonly getKey: JWTVerifyGetKey;

  constructor(private readonly options: JwtOptions) {
    const keySet = createRemoteJWKSet(new URL(options.jwksUrl));
    this.getKey = (header, token) => keySet(header, token).catch(blameProviderOrToken);
  }

  async verify(token: string): Promise<{ roles: Role[]; expiresAt: number }> {
    const { issuer, audience, scopes } = this.options;
    const { payload } = await jwtVerify(token, this.getKey, {
      issuer,
      audience,
      requiredClaims: ["exp"],
    }).catch(refuse);
    const granted = grantedScopes(payload);
    return {
      roles: ROLES.filter((role) => granted.includes(scopes[role])),
      expiresAt: (payload.exp ?? 0) * 1000,
    };
  }
}

/** Providers differ in the claim that they use, and in whether it is a list or spaced words. */
function grantedScopes({ scope, scp, roles }: JWTPayload): unknown[] {
  return [scope, scp, roles].flatMap((claim) =>
    typeof claim === "string" ? claim.split(" ") : claim,
  );
}

function blameProviderOrToken(cause: unknown): never {
  const tokenFaults = [
    errors.JWKSNoMatchingKey,
    errors.JWKSMultipleMatchingKeys,
    errors.JOSENotSupported,
  ];
  if (tokenFaults.some((fault) => cause instanceof fault)) throw cause;
  throw new ServiceError("UNAVAILABLE", "The identity provider's keys cannot be fetched.", {
    cause,
  });
}

/** Names the failed claim at most: jose's own errors carry the token's contents. */
function refuse(error: unknown): never {
  if (error instanceof ServiceError) throw error;
  const why =
    error instanceof errors.JWTExpired
      ? "The token has expired."
      : error instanceof errors.JWTClaimValidationFailed
        ? `The token's "${error.claim}" claim is missing or not accepted.`
        : "The key is not known, or the token's signature does not hold.";
  throw new ServiceError("UNAUTHENTICATED", why);
}
