import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { defer, scratchFolder } from "./cleanup.js";
import { freePort } from "./process.js";

/** Starts nginx on loopback as a cache in front of `targetUrl`, and returns its address. */
export function startNginxCache(targetUrl) {
  return startNginx(`
    location /storefront/ {
      proxy_pass ${targetUrl};
      proxy_cache stock;
      proxy_cache_revalidate on;
      proxy_set_header X-Forwarded-For $remote_addr;
      add_header X-Cache $upstream_cache_status always;
    }`);
}

/** Starts nginx on loopback with these `location` blocks, and returns its address. */
export async function startNginx(locations) {
  const [prefix, port] = [scratchFolder(), await freePort()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  // One process, which stays the user who started it, and writes nothing outside its folder.
  const config = `
    daemon off;
    master_process off;
    ${process.getuid() === 0 ? "user root;" : ""}
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${temporary.map((name) => `${name}_temp_path ${name};`).join(" ")}
      proxy_cache_path cache keys_zone=stock:1m;
      server {
        listen 127.0.0.1:${port};
        location = /started { return 204; }
        ${locations}
      }
    }`;
  writeFileSync(join(prefix, "nginx.conf"), config);
  const args = ["-p", prefix, "-c", "nginx.conf", "-e", "stderr"];
  const child = spawn(process.env.TEST_NGINX, args, { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "close");
  defer(() => {
    child.kill("SIGKILL");
    return exited;
  });
  const url = `http://127.0.0.1:${port}`;
  await vi.waitFor(() => fetch(`${url}/started`), 45_000);
  return url;
}
