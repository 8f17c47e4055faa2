import { text } from "./values.js";

/** The modes in which `pg` verifies the server's certificate and name, where libpq might not. */
const VERIFYING_MODES = ["prefer", "require", "verify-ca", "verify-full"];
const HOST_LIST = /^[^/]*\/\/([^/?]*@)?[^/?@]*,[^/?@]*([/?]|$)|[?&](host|port)=[^&]*(,|%2C)/i;

export const databaseUrl = text
  .regex(/^postgres(ql)?:\/\//, { error: "must be a postgresql:// URL", abort: true })
  .refine((url) => !HOST_LIST.test(url), {
    error: "must name one host: use a DNS name or a proxy that follows the primary",
    abort: true,
  })
  .refine(
    // `pg` takes an empty host to mean the one in `?host=`, which URL would refuse.
    (url) => URL.canParse(url.replace("@/", "@host/")) && !url.includes("#"),
    "must be a valid URL: percent-encode any / ? # or @ in its password",
  )
  .refine(
    (url) => !/[?&]schema=(?!public(&|$))/.test(url),
    "cannot choose a schema: set the search_path of its role",
  );

/**
 * Adds to the URL what `pg` needs to follow libpq's PGSSLROOTCERT and `sslrootcert=system`. The rest
 * stays as it was written, since `pg` takes the last of a repeated parameter.
 */
export function withTlsSettings(
  url: string,
  env: { PGSSLMODE?: string; PGSSLROOTCERT?: string },
): string {
  const given = new URLSearchParams(/\?(.*)/.exec(url)?.[1]);
  const root = given.get("sslrootcert") || env.PGSSLROOTCERT;
  const mode = given.get("sslmode") || impliedMode(given, env.PGSSLMODE, root);
  if (!mode) return url;

  const added = new URLSearchParams({ sslmode: mode });
  if (VERIFYING_MODES.includes(mode)) {
    const asLibpq = given.has("sslmode") && given.get("uselibpqcompat") === "true";
    // Spelled out, because `pg` warns that its next version will verify less.
    if (!asLibpq || root === "system") added.set("sslmode", "verify-full");
    if (root) added.set("sslrootcert", root);
  }
  if (root === "system") added.set("sslrootcert", "");
  return `${url}${url.includes("?") ? "&" : "?"}${String(added).replaceAll("%2F", "/")}`;
}

/** The mode of a URL that names none. */
function impliedMode(given: URLSearchParams, fromEnvironment = "", root?: string): string | null {
  if (["sslrootcert", "sslcert", "sslkey"].some((name) => given.get(name))) return "verify-full";
  if (given.has("ssl")) return /^(true|1)$/.test(given.get("ssl") ?? "") ? "verify-full" : null;
  if ([...VERIFYING_MODES, "disable", "no-verify"].includes(fromEnvironment))
    return fromEnvironment;
  return root === "system" || given.get("sslnegotiation") === "direct" ? "verify-full" : null;
}
