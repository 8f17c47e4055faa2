import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { FileChanged } from "../src/sources/file-location.js";
import { Inbox } from "../src/sources/inbox.js";
import { scratchFolder } from "./support/cleanup.js";
import { describeBoth, describePostgres, postgresDatabase } from "./support/databases.js";
import { countingEvents, jsonLines, newProduct, nodeEvent } from "./support/events.js";
import { startProxy } from "./support/proxy.js";
import { startService } from "./support/service.js";

const readsOf = (service, name) =>
  service.logged.filter(({ msg, file }) => msg === "Ingested a file" && file === `inbox/${name}`);

describeBoth("the inbox", (newDatabase) => {
  let service;
  beforeAll(async () => {
    service = await startService(await newDatabase());
  });
  const lettersOf = async (name) =>
    (await service.deadLetters()).filter(({ origin }) => origin.startsWith(`inbox/${name}:`));
  const read = (name, times) => expect.poll(() => readsOf(service, name).length).toBe(times);

  test("a dropped file goes through the freshness rule, in order", async () => {
    const subscription = await service.subscribeLive();
    writeFileSync(service.inbox("events"), readFileSync("examples/late-event.ndjson"));
    await read("events", 1);
    expect(readsOf(service, "events")).toMatchObject([{ accepted: 2, stale: 1 }]);
    await subscription.received(2);
    expect(subscription.quantities()).toEqual([10, 9]);
  });

  test("any name and any subfolder is read, but not a hidden file", async () => {
    const [hidden, id] = [newProduct(), newProduct()];
    writeFileSync(service.inbox(".swap"), jsonLines([nodeEvent(hidden, 1, 1)]));
    mkdirSync(service.inbox("2026/06"), { recursive: true });
    writeFileSync(
      service.inbox("2026/06/größe (1)\n.txt"),
      gzipSync(jsonLines([nodeEvent(id, 1, 4)])),
    );
    await expect.poll(() => service.quantity(id)).toBe(4);
    expect(await service.quantity(hidden)).toBeUndefined();
  });

  test.runIf(process.platform === "linux")("so is a name that is not UTF-8", async () => {
    const id = newProduct();
    writeFileSync(
      Buffer.from(service.inbox("M\xfcnchen"), "latin1"),
      jsonLines([nodeEvent(id, 1, 4)]),
    );
    await expect.poll(() => service.quantity(id)).toBe(4);
  });

  test("an entry that cannot be read is logged, and holds up no other", async () => {
    symlinkSync("a-loop", service.inbox("a-loop"));
    await expect
      .poll(() => service.logged.find(({ file }) => file === "inbox/a-loop")?.cause)
      .toContain("ELOOP");
    writeFileSync(service.inbox("after-the-loop"), "[]");
    await read("after-the-loop", 1);
  });

  test("bad lines become dead letters once, however often the file comes", async () => {
    const id = newProduct();
    const invalid = JSON.stringify(nodeEvent(id, 2, "many"));
    const content = `${jsonLines([nodeEvent(id, 1, 1)])}oops\0\n${invalid}\n${jsonLines([nodeEvent(id, 3, 3)])}`;
    for (const times of [1, 2]) {
      writeFileSync(service.inbox("mixed.json"), content);
      await read("mixed.json", times);
      expect(await lettersOf("mixed.json")).toMatchObject([
        {
          origin: "inbox/mixed.json:2",
          reason: expect.stringContaining("not valid JSON"),
          body: "oops\0",
        },
        {
          origin: "inbox/mixed.json:3",
          reason: expect.stringContaining('but is "many"'),
          body: invalid,
        },
      ]);
    }
    expect(await service.quantity(id)).toBe(3);
  });

  test.each([
    ["plain", (text) => Buffer.from(text)],
    ["gzip", gzipSync],
  ])(
    "a %s file whose copy stalls half way loses nothing, and leaves no dead letter",
    async (name, encode) => {
      const id = newProduct();
      const content = encode(jsonLines(countingEvents(id, 100)));
      const half = Math.floor(content.length / 2) + 20;
      writeFileSync(service.inbox(name), content.subarray(0, half));
      await read(name, 1);
      expect(await lettersOf(name)).toHaveLength(1);
      appendFileSync(service.inbox(name), content.subarray(half));
      await read(name, 2);
      expect((await service.changes({ productIds: [id] })).items).toHaveLength(100);
      expect(await lettersOf(name)).toEqual([]);
    },
  );

  test("a replacement is read, even with the same name, size and modification time", async () => {
    const id = newProduct();
    const path = service.inbox("same.json");
    for (const n of [1, 2, 3]) {
      const written = n === 3 ? service.inbox(".next") : path;
      writeFileSync(written, jsonLines([nodeEvent(id, n, n)]));
      utimesSync(written, 1000, 1000);
      renameSync(written, path);
      await expect.poll(() => service.quantity(id)).toBe(n);
    }
    await read("same.json", 3);
    rmSync(path);
    await expect
      .poll(() => service.sql("SELECT version FROM source_file WHERE key = 'same.json'"))
      .toEqual([]);
  });

  test("a file that is done is not read again after a restart", async () => {
    const env = { DATA_DIR: scratchFolder(), ...(await newDatabase()) };
    const first = await startService(env);
    writeFileSync(first.inbox("a"), jsonLines([nodeEvent("A", 1, 1)]));
    await expect.poll(() => readsOf(first, "a").length).toBe(1);
    await first.stop();

    writeFileSync(first.inbox("b"), jsonLines([nodeEvent("B", 1, 1)]));
    const second = await startService(env);
    await expect.poll(() => readsOf(second, "b").length).toBe(1);
    expect(readsOf(second, "a")).toEqual([]);
    expect(statSync(second.inbox("a")).isFile()).toBe(true);
  });
});

test("a file that is overwritten while it is read gives no bytes of the new version", async () => {
  const folder = scratchFolder();
  const inbox = await Inbox.open(folder);
  writeFileSync(`${folder}/file`, "a".repeat(2_000_000));
  const list = async () => (await inbox.list().next()).value;
  await expect.poll(list).toHaveLength(1);
  const chunks = inbox.read((await list())[0]);
  await chunks.next();
  writeFileSync(`${folder}/file`, "b".repeat(2_000_000));
  await expect(chunks.next()).rejects.toBeInstanceOf(FileChanged);
});

describePostgres("the inbox, while the database is away", () => {
  test("waits, and then reads the file", async () => {
    const proxy = await startProxy((await postgresDatabase()).DATABASE_URL);
    const service = await startService({ DATABASE_URL: proxy.url });
    proxy.cut();
    writeFileSync(service.inbox("a"), jsonLines([nodeEvent("A", 1, 5)]));
    await expect.poll(() => service.logged.some(({ source }) => source === "inbox")).toBe(true);
    proxy.restore();
    await expect.poll(() => service.quantity("A")).toBe(5);
  });
});
