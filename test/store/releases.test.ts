// Each folder of test/releases holds data that a release wrote: see scripts/record-release.mjs.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { PGlite } from "@electric-sql/pglite";
import { beforeAll, describe, expect, test } from "vitest";
import { startBucket } from "../releases/bucket.mjs";
import { event, FILES, QUERY, WEBHOOK_EVENTS } from "../releases/inputs.mjs";
import { defer, scratchFolder } from "../support/cleanup.js";
import { describePostgres, postgresDatabase, sql } from "../support/databases.js";
import { startService } from "../support/service.js";

const RELEASES = readdirSync("test/releases").filter((name) => !name.endsWith(".mjs"));

/** Each restores a release's data, runs `statement` on it, and returns the settings for it. */
const RESTORE = {
  async embedded(folder, statement) {
    const DATA_DIR = scratchFolder();
    const input = brotliDecompressSync(readFileSync(join(folder, "embedded.tar.br")));
    execFileSync("tar", ["-xf", "-"], { cwd: DATA_DIR, input });
    const db = await PGlite.create(join(DATA_DIR, "database"));
    await db.exec(statement).finally(() => db.close());
    return { DATA_DIR };
  },
  async postgres(folder, statement) {
    const env = await postgresDatabase({ migrated: false });
    await sql(env.DATABASE_URL, readFileSync(join(folder, "postgres.sql"), "utf8"));
    await sql(env.DATABASE_URL, statement);
    return env;
  },
};

for (const release of RELEASES) {
  describe(`the data of ${release} (embedded)`, () => suite(release, "embedded"));
  describePostgres(`the data of ${release} (PostgreSQL)`, () => suite(release, "postgres"));
}

function suite(release, kind) {
  const folder = join("test/releases", release);
  const recorded = JSON.parse(readFileSync(join(folder, `${kind}.json`), "utf8"));
  const INBOX_DIR = scratchFolder();
  let service;
  let bucket;

  beforeAll(async () => {
    // A file's change time cannot be restored, so its stored version gets this copy's times.
    writeFileSync(join(INBOX_DIR, "done.ndjson"), FILES.inbox);
    const { mtimeNs, ctimeNs } = statSync(join(INBOX_DIR, "done.ndjson"), { bigint: true });
    const database = await RESTORE[kind](
      folder,
      `UPDATE source_file SET version = regexp_replace(version, '-\\d+-\\d+$', '-${mtimeNs}-${ctimeNs}')
       WHERE source = 'inbox'`,
    );
    // These store nothing, and show that each source has got past the file that is done.
    const duplicate = JSON.stringify(WEBHOOK_EVENTS[2]);
    writeFileSync(join(INBOX_DIR, "new.ndjson"), duplicate);
    bucket = await startBucket({ "done.ndjson": FILES.bucket, "new.ndjson": duplicate });
    defer(bucket.close);
    const retention = { CHANGE_RETENTION_DAYS: "36500", DEAD_LETTER_RETENTION_DAYS: "36500" };
    // A day on which every record is still in its current window.
    const now = () => Date.parse("2026-06-02");
    service = await startService({ ...database, ...bucket.env, ...retention, INBOX_DIR }, now);
  });

  test("files that were done are not read again", async () => {
    const ingested = () =>
      service.logged.filter(({ msg }) => msg === "Ingested a file").map(({ file }) => file);
    await expect
      .poll(ingested)
      .toEqual(expect.arrayContaining(["inbox/new.ndjson", "s3://stock/new.ndjson"]));
    expect([ingested().length, bucket.fetched]).toEqual([2, ["new.ndjson"]]);
  });

  test("records, ids, history and dead letters read as they did", async () => {
    const { nodeAvailability, networkAvailability, changes, deadLetters } = recorded;
    const pages = [nodeAvailability, networkAvailability, changes, deadLetters];
    expect(pages.map(({ items }) => items.length)).toEqual([4, 1, 7, 2]);
    expect(await service.request(QUERY)).toEqual({ data: recorded });
  });

  test("its locations and delivery methods are listed", async () => {
    const records = [...recorded.nodeAvailability.items, ...recorded.networkAvailability.items];
    for (const field of ["shipNode", "distributionGroupId", "deliveryMethod"]) {
      const used = new Set(records.flatMap((record) => record[field] ?? []));
      expect(new Set((await service.query(`{ ${field}s { items } }`)).items)).toEqual(used);
    }
  });

  test("its changes are found by their time, and by whether the quantity changed", async () => {
    const cursors = async (args) =>
      (await service.query(`{ changes(${args}) { items { cursor } } }`)).items.map((c) => c.cursor);
    const { items } = recorded.changes;
    const differing = items.filter(
      (c) => c.previousSellableQuantity !== c.availability.sellableQuantity,
    );
    expect(await cursors("quantityChanged: true")).toEqual(differing.map((c) => c.cursor));
    const times = await service.sql(
      `SELECT to_char(committed_at, 'YYYY-MM-DD HH24:MI:SS.US"Z"') AS time FROM change ORDER BY position`,
    );
    const { time } = times.at(-1);
    const earlier = items.slice(
      0,
      times.findIndex((row) => row.time === time),
    );
    expect(earlier).not.toEqual([]);
    expect(await cursors(`until: "${time}"`)).toEqual(earlier.map((c) => c.cursor));
    expect(await cursors(`since: "${time}"`)).toHaveLength(items.length - earlier.length);
  });

  test("its cursors resume, and its records still decide what is stale", async () => {
    const { items } = await service.query(
      "query ($after: String) { nodeAvailability(after: $after) { items { id } } }",
      { after: recorded.firstPage.pageInfo.endCursor },
    );
    expect(recorded.nodeAvailability.items.slice(1)).toMatchObject(items);

    const [first, ...rest] = recorded.changes.items;
    const subscription = service.subscribe({ after: first.cursor });
    const events = [...WEBHOOK_EVENTS.slice(1, 3), event("MUG", 4, 0)];
    expect(await service.outcomes(events)).toEqual(["STALE", "DUPLICATE", "ACCEPTED"]);
    expect(await subscription.received(7)).toMatchObject([
      ...rest.map(({ cursor, availabilityId }) => ({ cursor, availabilityId })),
      { cursor: expect.stringMatching(/^8-/), previousSellableQuantity: 7 },
    ]);
  });

  test("its dead letters are not stored twice, and new ones follow them", async () => {
    for (const invalid of [WEBHOOK_EVENTS.at(-1), event("PAN", 1, "few")]) {
      await service.post("/events", JSON.stringify([invalid]));
    }
    expect(await service.deadLetters()).toEqual([
      ...recorded.deadLetters.items,
      expect.objectContaining({ body: expect.stringContaining("PAN") }),
    ]);
  });
}
