import { randomBytes } from "node:crypto";
import pg from "pg";

export async function createDatabase(serverUrl, options = "") {
  const name = `freshstock_${randomBytes(6).toString("hex")}`;
  await sql(serverUrl, `CREATE DATABASE ${name} ${options}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  const drop = () => sql(serverUrl, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);
  return { name, url: url.href, drop };
}

export async function connect(url) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client;
}

export async function sql(url, text, values = undefined) {
  const client = await connect(url);
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
