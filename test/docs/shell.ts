// Bash expands a block of the manual, but can start no program. Each command that it would have
// started is then run here if it stays on loopback, and is otherwise checked against the checkout.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { readOptions } from "../../bench/options.js";
import { anyDatabase } from "../channels/shop.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { runCommand } from "../support/process.js";
import { filesAt, SOURCE_WORDS, sourceOf } from "./manual.js";

const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
const COMMAND = "dist/cli/main.js";

/** Its output stands in for that of a `$(…)`, and is long enough for a key or a secret. */
const RECORDER = `PATH=/nonexistent
command_not_found_handle() {
  local name record
  for name in $(compgen -e); do record+="$name=\${!name}"$'\\37'; done
  printf '%s\\36%s\\35' "$record" "$(printf '%s\\37' "$@")" >&3
  printf '%048d\\n' 0
}
exec 3>"$1"
`;
const SET_BY_BASH = ["PATH", "PWD", "OLDPWD", "SHLVL", "_"];

/** The commands of a block, each with the variables set for it. Redirections write in `folder`. */
export function commandsOf(code, folder) {
  expect(code, "Bash would start a program that has a path").not.toMatch(
    /(^|[;&|(])\s*(\w+=\S* +)*[/~]/m,
  );
  const record = join(scratchFolder(), "commands");
  writeFileSync(record, "");
  execFileSync("/bin/bash", ["--norc", "-ec", RECORDER + code, "bash", record], {
    cwd: folder,
    env: {},
  });
  const split = (text, separator) => text.split(separator).slice(0, -1);
  return split(readFileSync(record, "utf8"), "\x1d").map((entry) => {
    const [variables, words] = entry.split("\x1e").map((part) => split(part, "\x1f"));
    const pairs = variables.map((variable) => variable.split(/=(.*)/s, 2));
    return {
      words,
      env: Object.fromEntries(pairs.filter(([name]) => !SET_BY_BASH.includes(name))),
    };
  });
}

/**
 * Runs or checks each command of a block, with `service` in place of the one at port 4000. Gives what
 * `freshstock` printed, which goes through no redirection.
 */
export async function runShell(code, folder, service) {
  const local = code.replaceAll("http://127.0.0.1:4000", service.url);
  // Judged for the whole block, since one command may write an address in .env for the next.
  const isLocal = !local.replaceAll(service.url, "").includes("://");
  let printed = "";
  for (const { words, env } of commandsOf(local, folder)) {
    const [program, ...args] = words;
    expect(Object.keys(PROGRAMS), "the programs that can be checked").toContain(program);
    expect(Object.keys(env).filter((name) => !SOURCE_WORDS.has(name))).toEqual([]);
    printed += (await PROGRAMS[program](args, { folder, service, isLocal })) ?? "";
  }
  return printed;
}

const optionsIn = (args) => args.filter((arg) => arg.startsWith("--"));

async function checkAgainstHelp([command, ...args]) {
  const { stdout } = await runCommand([command, "--help"]).exited;
  expect(stdout).toContain(`Usage: freshstock ${command} `);
  for (const option of optionsIn(args)) expect(stdout).toContain(`  ${option} `);
}

const PROGRAMS = {
  async freshstock(args, { folder, service, isLocal }) {
    const neverEnds = ["serve", "demo"].includes(args[0]);
    if (neverEnds || !isLocal) return checkAgainstHelp(args);
    const database = args[0] === "migrate" ? await anyDatabase() : {};
    const env = { ...database, PORT: new URL(service.url).port };
    const { code, stdout, stderr } = await runCommand(args, env, folder).exited;
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  },

  async curl(args, { folder, service }) {
    // Any word that is neither an option nor its value is an address, with or without a scheme.
    const values = /^(-H|--json|--data\S*)$/;
    const addresses = args.filter((arg, i) => !arg.startsWith("-") && !values.test(args[i - 1]));
    expect(addresses.filter((address) => !address.startsWith(`${service.url}/`))).toEqual([]);
    const curl = spawn("curl", ["-q", "-fsS", ...args], {
      cwd: folder,
      env: { PATH: process.env.PATH },
    });
    const exited = once(curl, "close");
    defer(() => curl.kill() && exited);
    let output = "";
    for (const stream of [curl.stdout, curl.stderr]) stream.on("data", (text) => (output += text));
    await expect.poll(() => /"(data|accepted|errors)"|curl:/.test(output)).toBe(true);
    expect(output).not.toMatch(/"errors"|"INVALID"|curl:/);
  },

  openssl(args) {
    expect(args[0]).toBe("rand");
    execFileSync("openssl", args);
  },

  node([file, ...args], context) {
    if (file === COMMAND) return PROGRAMS.freshstock(args, context);
    expect(existsSync(file), file).toBe(true);
  },

  npm([command, ...args], context) {
    // scripts/check-install.sh installs the package for real.
    if (["ci", "install", "pack"].includes(command)) {
      for (const option of optionsIn(args)) expect(sourceOf("scripts")).toContain(` ${option} `);
      return;
    }
    const [script, ...rest] = command === "run" ? args : [command, ...args];
    expect(Object.keys(scripts)).toContain(script);
    const given = rest.filter((arg) => arg !== "--");
    const [program, ...own] = scripts[script].split(" ");
    if (own[0] === COMMAND) return PROGRAMS[program]([...own, ...given], context);
    if (given.length > 0) SCRIPT_ARGUMENTS[script](given);
  },

  docker(args) {
    const { services } = parse(readFileSync("docker-compose.yml", "utf8"));
    expect(args.join(" ")).toMatch(/^compose up( --build)?$/);
    expect(existsSync(join(services.freshstock.build, "Dockerfile"))).toBe(true);
  },
};

const SCRIPT_ARGUMENTS = {
  bench(args) {
    for (const name of readOptions(args).workloads)
      expect(sourceOf("bench/main.ts"), name).toMatch(new RegExp(`^  "?${name}[",:]`, "m"));
  },
  fuzz(parsers) {
    for (const name of parsers) expect(filesAt("test/fuzz")).toContain(`test/fuzz/${name}.mjs`);
  },
  test(filters) {
    const tests = filesAt("test").filter((file) => file.endsWith(".test.ts"));
    for (const filter of filters) expect(tests.join("\n")).toContain(filter);
  },
};
