import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../data/catalogue.ts";
import { Ledger } from "../../data/ledger.ts";
import { openSocket } from "../../load/socket.ts";
import { formatNumber, type Result } from "../../report.ts";
import { type Cleanup, type Run, sized } from "../../run.ts";
import { startFreshstock } from "../../servers/freshstock.ts";
import { ingest, type Server } from "../../servers/server.ts";
import { CAP, GROUP, KEY, type Shop, stockEvent } from "./shop.ts";

const PRODUCT = "BESTSELLER";
const QUERY = `subscription { productStockChanged(productIds: ["${PRODUCT}"]) { id level quantity } }`;
/** The upper bound of the product's keys, which each read of it sends once. */
const READ_MARK = ["NETWORK", PRODUCT, GROUP, "SHP "].join("\x1f");
const CONNECTING_AT_ONCE = 100;
const PATIENCE_MS = 30_000;

/** Many sockets on one product. Their replica has a proxy before its database, which counts reads. */
export async function oneProduct(run: Run, shop: Shop, writer: Server): Promise<Result[]> {
  const database = await countReads(shop.databaseUrl, run.cleanup);
  const replica = await startFreshstock(run, database.url, new Ledger(), shop.settings);
  const sockets = sized(run, 10_000);
  const shown: (string | undefined)[] = new Array(sockets);
  let messages = 0;
  let failure: Error | undefined;
  const until = async (complaint: string, isDone: () => boolean): Promise<void> => {
    for (const deadline = Date.now() + PATIENCE_MS; !failure && !isDone(); await sleep(1)) {
      if (Date.now() > deadline) throw new Error(complaint);
    }
    if (failure) throw failure;
  };

  const subscribe = async (n: number): Promise<void> => {
    const fail = (error: Error): void => {
      failure ??= error;
    };
    const socket = await openSocket(
      replica.port,
      run.cleanup,
      fail,
      undefined,
      "/storefront/group",
    );
    socket.on("message", (data: Buffer) => {
      messages++;
      shown[n] = /"quantity":(\w+)/.exec(data.toString("latin1"))?.[1];
      if (!shown[n]) fail(new Error(`A socket got ${data}`));
    });
    socket.send(JSON.stringify({ id: "1", type: "subscribe", payload: { query: QUERY } }));
  };
  for (let first = 0; first < sockets; first += CONNECTING_AT_ONCE) {
    const group = range(Math.min(CONNECTING_AT_ONCE, sockets - first));
    await Promise.all(group.map((n) => subscribe(first + n)));
  }
  await until("Some sockets got no first answer.", () => messages >= sockets);

  let updates = 0;
  const update = async (quantity: number): Promise<void> => {
    const before = database.reads;
    const key = { productId: PRODUCT, distributionGroupId: GROUP };
    await ingest(writer, [stockEvent(++updates, quantity, key)], KEY);
    await until("An update was never read.", () => database.reads > before);
  };
  let pushes = 0;
  const push = async (quantity: number): Promise<number> => {
    const startedAt = performance.now();
    await update(quantity);
    const owed = sockets * (1 + ++pushes);
    const expected = String(Math.min(quantity, CAP));
    const allShow = (): boolean => messages >= owed && shown.every((seen) => seen === expected);
    await until("Some sockets missed an answer.", allShow);
    return performance.now() - startedAt;
  };

  const readsBefore = database.reads;
  const times: number[] = [];
  for (const _ of range(run.options.rounds)) {
    await push(CAP + 5);
    for (const above of range(5)) await update(CAP + above);
    // Anything sent for those would come before this.
    times.push(await push(1));
  }
  const label = `${formatNumber(sockets)} sockets on one product`;
  const extraReads = database.reads - readsBefore - updates;
  const extraMessages = messages - sockets * (1 + pushes);
  return [
    { label: `${label}, reads beyond one an update`, samples: [extraReads], under: 1 },
    { label: `${label}, messages that change no answer`, samples: [extraMessages], under: 1 },
    { label: `${label}, from a mutation on another replica to the last push, ms`, samples: times },
  ];
}

async function countReads(url: string, cleanup: Cleanup): Promise<{ url: string; reads: number }> {
  const { hostname, port } = new URL(url);
  const counter = { url, reads: 0 };
  const proxy = createServer({ noDelay: true }, (client) => {
    const host = hostname.replace(/[[\]]/g, "");
    const server = connect({ host, port: Number(port || 5432), noDelay: true });
    client.on("data", (data: Buffer) => {
      if (data.includes(READ_MARK)) counter.reads++;
    });
    client.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => client.destroy()).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  cleanup.add(() => void proxy.close());
  const host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  counter.url = Object.assign(new URL(url), { host }).href;
  return counter;
}
